import { LabIcon } from '@jupyterlab/ui-components';

function outline(name: string, path: string): LabIcon {
  const svgstr =
    '<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">' +
    '<path class="jp-icon3 jp-icon-selectable" fill="none" stroke="#616161" stroke-width="2" ' +
    `stroke-linejoin="round" style="fill:none" d="${path}"/></svg>`;
  return new LabIcon({ name: `injectlab:${name}`, svgstr });
}

export const packageIcon = outline(
  'package',
  'M12 2.5l8.5 4.5v10l-8.5 4.5-8.5-4.5V7zM3.5 7l8.5 4.5L20.5 7M12 11.5v10'
);
export const injectIcon = outline('inject', 'M2 12h13M10.5 7.5L15 12l-4.5 4.5M8 7V4h13v16H8v-3');
export const lineageIcon = outline(
  'lineage',
  'M2 9h6v6H2zM16 3h6v6h-6zM16 15h6v6h-6zM8 12h4M16 6h-4v12h4'
);
export const tableIcon = outline('table', 'M3 5h18v14H3zM3 10h18M10 10v9');
export const columnIcon = outline('column', 'M8 4h8v16H8zM8 9h8');
export const switchIcon = outline('switch', 'M3 8h17M16 4l4 4-4 4M21 16H4M8 12l-4 4 4 4');
