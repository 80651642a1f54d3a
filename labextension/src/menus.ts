import { ContextMenuSvg } from '@jupyterlab/ui-components';

import { Commands } from './ids';
import { Kind } from './subject';

const SEPARATOR = '';

const MENUS: Record<Kind, string[]> = {
  package: [
    ...[Commands.inject, Commands.openPackage, Commands.lineage, Commands.verify, SEPARATOR],
    ...[
      Commands.createPackage,
      Commands.switch,
      Commands.addMemoryMap,
      Commands.dropMemoryMap,
      SEPARATOR
    ],
    Commands.deletePackage
  ],
  'packaged-table': [Commands.inject, Commands.openPackage],
  project: [
    ...[Commands.openProject, Commands.useProject, Commands.lineage, SEPARATOR],
    ...[
      Commands.changes,
      Commands.refresh,
      Commands.metadataManager,
      Commands.createPackage,
      SEPARATOR
    ],
    ...[Commands.detachAll, Commands.deleteProject]
  ],
  'injected-table': [
    ...[
      Commands.openProject,
      Commands.openPackage,
      Commands.refresh,
      Commands.metadataManager,
      SEPARATOR
    ],
    ...[Commands.detachTable, Commands.detachPackage]
  ],
  'local-table': [Commands.openProject, SEPARATOR, Commands.dropTable]
};

export function addMenus(menu: ContextMenuSvg): void {
  for (const [kind, commands] of Object.entries(MENUS)) {
    const selector = `[data-injectlab="${kind}"]`;
    [...commands, SEPARATOR].forEach((command, rank) => {
      const type = command ? 'command' : 'separator';
      menu.addItem({ type, command, selector, rank, args: { from: 'menu' } });
    });
  }
}
