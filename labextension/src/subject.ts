/** What a command is about. Elements carry it, so that menus, keys and drags can find it. */

export type Subject = { package?: string; version?: number; project?: string; table?: string };

/** Each has its own context menu. */
export type Kind = 'package' | 'packaged-table' | 'project' | 'local-table' | 'injected-table';

const CARRIER = '[data-injectlab]';

export function carrying(subject: Subject): Record<string, unknown> {
  const fields = Object.entries(subject).map(([key, value]) => [`data-${key}`, value] as const);
  return { 'data-injectlab': kindOf(subject), ...Object.fromEntries(fields) };
}

export function subjectOf(element: Element | null | undefined): Subject {
  const {
    package: name,
    version,
    project,
    table
  } = element?.closest<HTMLElement>(CARRIER)?.dataset ?? {};
  return { package: name, version: version ? Number(version) : undefined, project, table };
}

/** `name`, or `name@3`. */
export function refOf({ package: name = '', version }: Subject): string {
  return version ? `${name}@${version}` : name;
}

function kindOf(subject: Subject): Kind {
  if (!subject.table) {
    return subject.project ? 'project' : 'package';
  }
  if (!subject.project) {
    return 'packaged-table';
  }
  return subject.package ? 'injected-table' : 'local-table';
}
