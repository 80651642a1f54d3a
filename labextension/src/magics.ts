/** The text of the cells that the sidebar adds. */

import { Subject, refOf } from './subject';

export interface Cell {
  line: string;
  /** Whether it runs in the open project. Any will do, except `notIn`. */
  needsProject?: boolean;
  notIn?: string;
}

export const LOAD = '%load_ext injectlab';

const LOADS = /^[ \t]*%(?:re)?load_ext[ \t]+injectlab\b/m;
const OPENS = /^[ \t]*(?:\w+[ \t]*=[ \t]*)?%project[ \t]+["']?([^\s"'#-][^\s"']*)/gm;
const SWITCHES = /^[ \t]*%realm[ \t]+["']?([^\n"'#]*[^\s"'#])/gm;

export function injecting(subject: Subject, source?: string): Cell {
  const { table } = subject;
  // A JSON list is the one spelling in which a comma, a dash or a question mark means nothing.
  const tables = table && ` --tables ${/^\w+$/.test(table) ? table : json([table])}`;
  return {
    line: `%inject ${word(refOf(subject))}${tables ?? ''}`,
    needsProject: true,
    notIn: source
  };
}

/** Opens the project or, given none, one that is named after the notebook. */
export function opening(project?: string): Cell {
  return project ? { line: `%project ${word(project)}` } : { line: '', needsProject: true };
}

/** The Metadata Manager, on a source or an injected package. The open project stays open. */
export function managing({ project = '', package: name }: Subject): Cell {
  return { line: `%metadata_manager ${name ? `${word(name)} ` : ''}--project ${word(project)}` };
}

/**
 * Where among the cells of `code` it goes: at `wanted`, or the first place after that where a
 * project is open for it. If it must open one itself it goes last, so as to mislead no later cell.
 */
export function placeOf(cell: Cell, code: string[], wanted: number): number {
  const opens = code.map(source => last(OPENS, source));
  let index = wanted;
  while (
    opens.some(Boolean) &&
    index < code.length &&
    lacksProject(cell, opens.slice(0, index).findLast(Boolean))
  ) {
    index += 1;
  }
  return index;
}

/** The realm that the code has switched to, if any. */
export function realmOf(source: string): string | undefined {
  return last(SWITCHES, source);
}

/** The cell, after whichever of `%load_ext` and `%project` the code `above` it leaves wanting. */
export function sourceOf(cell: Cell, above: string, notebookName: string): string {
  const lines = [
    !LOADS.test(above) && LOAD,
    lacksProject(cell, last(OPENS, above)) && `%project ${projectFor(notebookName, cell.notIn)}`,
    cell.line
  ];
  return lines.filter(Boolean).join('\n');
}

function lacksProject({ needsProject = false, notIn, line }: Cell, open?: string): boolean {
  return needsProject && (!open || open === notIn || !line);
}

function projectFor(notebookName: string, taken?: string): string {
  const words = notebookName.replace(/\.ipynb$/, '').match(/[\p{L}\p{N}]+/gu) ?? ['notebook'];
  const name = words.join('_').toLowerCase().slice(0, 50);
  return name === taken?.toLowerCase() ? `${name}_consumer` : name;
}

function last(pattern: RegExp, source: string): string | undefined {
  return [...source.matchAll(pattern)].at(-1)?.[1];
}

function word(text: string): string {
  return /^[\p{L}\p{N}_][\p{L}\p{N}_.@/+%~-]*$/u.test(text) ? text : json(text);
}

/** On one line: Python also ends lines at three characters that JSON leaves as they are. */
function json(value: unknown): string {
  const escape = (found: string) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[\u0085\u2028\u2029]/g, escape);
}
