/** What the server sends. */

export const STATUSES = ['online', 'outdated', 'invalid', 'unknown'] as const;

export type Row = Record<string, unknown>;

/** What a list and a view both say of a package version. */
export interface Edition {
  name: string;
  version: number;
  status: (typeof STATUSES)[number];
  reason: string | null;
  composition: 'simple' | 'compound' | 'orphan';
  source: string;
  owner: string;
  mapped: boolean;
  created: string;
  /** When the package's next version was due, if that time has passed. */
  late_since: string | null;
  description: string | null;
  /** Why it is deprecated, and what to use instead. */
  deprecated: string | null;
}

export interface Package extends Edition {
  consumers: number | null;
  bytes: number;
}

export type Dependency = {
  name: string;
  kind: 'package' | 'workbook' | 'kept' | 'link';
  version: number | null;
  latest: number | null;
  /** Null for what is only a file. */
  status: Edition['status'] | null;
  changed: boolean;
  reason: string | null;
  source: string | null;
  follow: boolean;
  deprecated: string | null;
};

/** The choices that a package's next version starts from. Null is all, now and later, or everyone. */
export interface Output {
  name: string;
  tables: string[] | null;
  reports: string[] | null;
  files: string[] | null;
  audience: string[] | null;
  mapped: boolean;
}

/** A failed task, pipeline or check, or a late package. */
export interface Problem {
  project: string;
  kind: 'task' | 'pipeline' | 'check' | 'late';
  name: string;
  summary: string;
  reason: string | null;
}

export type Origin = 'local' | 'linked' | 'injected' | 'derived' | 'derived (stale)';

export interface Project {
  name: string;
  role: string;
  locked: boolean;
  tables: {
    name: string;
    origin: Origin;
    rows: number;
    package: { name: string; version: number } | null;
  }[];
  reports: string[];
  files: string[];
  dependencies: Dependency[];
  problems: Problem[];
  outputs: Output[];
}

export type Run = {
  project: string;
  run: number;
  name: string;
  kind: string;
  cause: string;
  status: 'running' | 'succeeded' | 'failed' | 'interrupted';
  started: string;
  seconds: number | null;
  message: string | null;
};

export interface Container {
  name: string;
  /** As `name@3`. */
  target: string;
}

export interface Overview {
  realm: string;
  user: string;
  /** Whether a new package is memory-mapped unless its author says otherwise. */
  mapped: boolean;
  /** Who may read a new package by default. Null is everyone in the realm. */
  audience: Output['audience'];
  /** Null while the hub cannot be reached. */
  packages: Package[] | null;
  projects: Project[];
  containers: Container[];
  runs: Run[] | null;
  problems: string[];
}

export type TableSummary = {
  name: string;
  origin: Origin;
  /** For a derived table, its query. */
  source: string | null;
  rows: number;
  columns: number;
  bytes: number;
  package: string | null;
  /** Its package's version, if it is injected. */
  version: number;
  description: string | null;
};

export interface Match {
  kind: 'package' | 'file' | 'table' | 'column';
  package: string;
  /** Or an attached file. */
  table: string | null;
  column: string | null;
  description: string | null;
}

/** Values as text, each with a number of rows. */
export type Counts = [string, number][];

export type ColumnProfile = {
  name: string;
  nulls: number;
  distinct: number;
  /** Whether `distinct` is an estimate, and `frequent` was chosen from a sample. */
  approximate: boolean;
  min: string | null;
  max: string | null;
  nan: number;
  infinite: number;
  /** By the value at which each bin starts. */
  histogram: Counts;
  frequent: Counts;
};

export type Difference = {
  table: string;
  column: string | null;
  change: string;
  old: string | null;
  new: string | null;
  rows: number | null;
};

export interface ComparedTable {
  name: string;
  key: string[];
  columns: string[];
}

/** The first of the rows that were added, removed or changed. */
export interface ChangedRows {
  change: 'added' | 'removed' | 'changed';
  count: number;
  columns: string[];
  more_columns: number;
  /** A cell has one value or, if that changed, the old and the new one. */
  rows: [value: string | null, changedTo?: string | null][][];
}

export interface Views {
  package: Edition & {
    audience: string[] | null;
    message: string | null;
    licence: string | null;
    contact: string | null;
    /** As safe HTML. */
    readme: string | null;
    files: Row[];
    /** When an erasure last took rows out of this version. */
    amended: string | null;
    /** Changes whenever the rows of any of its versions may have. */
    stamp: string;
    /** Why nobody new may inject this version, if so. */
    closed: string | null;
    tables: TableSummary[];
    versions: (Row & {
      version: number;
      latest: boolean;
      yanked: string | null;
    })[];
    /** Null if the pins cannot be read, which `problems` explains. */
    consumers: Row[] | null;
    problems: string[];
    joins: Row[];
    reports: Row[];
  };
  project: {
    tables: TableSummary[];
    files: Row[];
    sources: (Row & { name: string })[];
    runs: Run[];
  };
  table: { columns: Row[]; preview?: string; stamp?: string; problem?: string };
  profile: { rows: number; columns: ColumnProfile[]; more_columns: number };
  diff: { changes: Difference[]; tables: ComparedTable[] };
  rows: ChangedRows[];
  search: { matches: Match[]; complete: boolean };
  lineage: { html: string | null };
}

export interface Outcome {
  summary: string;
  notes: string[];
  details?: Row[] | null;
}

export interface Verification {
  package: string;
  ok: boolean;
  problems: Row[];
}
