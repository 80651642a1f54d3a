/** The text of the cells that the sidebar adds. */

import { Model } from './model';
import { Subject, refOf } from './subject';

export interface Cell {
  line: string;
  /** Whether it runs in the open project. */
  needsProject?: boolean;
  /** What it injects, in any project but that package's source. */
  injects?: Subject;
}

/** What the cells depend on in the realm. */
type Realm = Pick<Model, 'overview' | 'package' | 'project'>;

export const LOAD = '%load_ext injectlab';

const LOADS = /^[ \t]*%(?:re)?load_ext[ \t]+injectlab\b/m;
const OPENS = /^[ \t]*(?:\w+[ \t]*=[ \t]*)?%project[ \t]+["']?([^\s"'#-][^\s"']*)/gm;
const SWITCHES = /^[ \t]*%realm[ \t]+["']?([^\n"'#]*[^\s"'#])/gm;

export function injecting(subject: Subject): Cell {
  const { table } = subject;
  // A JSON list is the one spelling in which a comma, a dash or a question mark means nothing.
  const tables = table && ` --tables ${/^\w+$/.test(table) ? table : json([table])}`;
  return {
    line: `%inject ${word(refOf(subject))}${tables ?? ''}`,
    needsProject: true,
    injects: subject
  };
}

/** Opens the project or, given none, a new one that is named after the notebook. */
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
export function placeOf(realm: Realm, cell: Cell, code: string[], wanted: number): number {
  const opens = code.map(source => last(OPENS, source));
  let index = wanted;
  while (
    opens.some(Boolean) &&
    index < code.length &&
    lacksProject(realm, cell, opens.slice(0, index).findLast(Boolean))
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
export function sourceOf(realm: Realm, cell: Cell, above: string, newProject: string): string {
  const open = last(OPENS, above);
  const lines = lacksProject(realm, cell, open)
    ? [`%project ${newProject}`, cell.line]
    : [asShown(realm, cell, open).line];
  return [!LOADS.test(above) && LOAD, ...lines].filter(Boolean).join('\n');
}

/** A name after the notebook's that no project has, and that none of the `code` is about to take. */
export function newProjectName(realm: Realm, notebookName: string, code: string): string {
  const existing = realm.overview?.projects.map(({ name }) => name) ?? [];
  const planned = [...code.matchAll(OPENS)].map(match => match[1]!);
  const taken = new Set([...existing, ...planned].map(name => name.toLowerCase()));
  const words = notebookName.replace(/\.ipynb$/, '').match(/[\p{L}\p{N}]+/gu) ?? ['notebook'];
  const stem = words.join('_').toLowerCase().slice(0, 50);
  let name = stem;
  for (let number = 2; taken.has(name); number++) {
    name = `${stem}_${number}`;
  }
  return name;
}

/** A bare name keeps the project's pin. If that is not the version shown, the cell names this one. */
function asShown(realm: Realm, cell: Cell, open?: string): Cell {
  const { injects } = cell;
  const latest = realm.package(injects?.package);
  const pinned = realm.project(open)?.tables.map(table => table.package);
  const differs = pinned?.some(
    ref => ref?.name === latest?.name && ref?.version !== latest?.version
  );
  return differs ? injecting({ ...injects, version: injects?.version ?? latest?.version }) : cell;
}

function lacksProject(realm: Realm, cell: Cell, open?: string): boolean {
  const source = realm.package(cell.injects?.package)?.source;
  return !!cell.needsProject && (!open || open === source || !cell.line);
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
