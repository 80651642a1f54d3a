import { HTMLSelect } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import { Query } from '../client';
import { useView } from '../components/live';
import { Disclosure, Grid, Pending, Value } from '../components/parts';
import { ChangedRows, ComparedTable, Difference, Views } from '../records';
import { count } from '../wording';

interface Compared {
  refs: { old: string; new: string };
  stamp: string;
}

const SIGNS = { added: '+', removed: '−', changed: '~' };

/** How two of a package's versions differ. It starts from the version shown and the one before. */
export function Diff({ edition }: { edition: Views['package'] }) {
  const { name, version, stamp } = edition;
  const numbers = [...new Set([...edition.versions.map(row => row.version), version])];
  const before = numbers.find(number => number < version);
  const after = numbers.findLast(number => number > version)!;
  const [isOpen, setOpen] = useState(false);
  const [refs, setRefs] = useState({
    old: `${name}@${before ?? version}`,
    new: `${name}@${before ? version : after}`
  });
  const choice = (side: keyof typeof refs, label: string) => (
    <HTMLSelect
      aria-label={label}
      value={refs[side]}
      onChange={event => setRefs({ ...refs, [side]: event.target.value })}
      options={numbers.map(number => `${name}@${number}`)}
    />
  );
  return (
    <section className="injectlab-Diff">
      <h2>
        <Disclosure label="Compare versions" isOpen={isOpen} toggle={() => setOpen(!isOpen)} />
      </h2>
      {isOpen && (
        <>
          <div className="injectlab-Choices">
            From {choice('old', 'Old version')} to {choice('new', 'New version')}
          </div>
          <Differences refs={refs} stamp={stamp} />
        </>
      )}
    </section>
  );
}

function Differences({ refs, stamp }: Compared) {
  const { data, error } = useView('diff', refs, stamp);
  if (!data) {
    return <Pending error={error} doing="Comparing" />;
  }
  if (!data.changes.length) {
    return <p role="status">The two versions have the same tables, columns and rows.</p>;
  }
  return (
    <>
      <Grid
        label="Differences"
        rows={data.changes}
        cells={{ change: row => `${SIGNS[kindOf(row)]} ${row.change}` }}
        rowProps={row => ({ className: `injectlab-mod-${kindOf(row)}` })}
      />
      {data.tables.map(table => (
        <TableRows key={table.name} table={table} refs={refs} stamp={stamp} />
      ))}
    </>
  );
}

function kindOf({ change }: Difference): keyof typeof SIGNS {
  return change.endsWith('added') ? 'added' : change.endsWith('removed') ? 'removed' : 'changed';
}

/** The rows of one table that differ. The user names a key for a table that has none. */
function TableRows({ table, refs, stamp }: Compared & { table: ComparedTable }) {
  const [isOpen, setOpen] = useState(false);
  const [key, setKey] = useState(table.key);
  const query = { ...refs, table: table.name, key: JSON.stringify(key) };
  const toggle = (name: string) =>
    setKey(key.includes(name) ? key.filter(other => other !== name) : [...key, name]);
  return (
    <>
      <h3>
        <Disclosure
          label={`Rows of ${table.name}`}
          isOpen={isOpen}
          toggle={() => setOpen(!isOpen)}
        />
      </h3>
      {isOpen && (
        <fieldset className="injectlab-Choices">
          <legend>Match rows by</legend>
          {table.columns.map(name => (
            <label key={name}>
              <input type="checkbox" checked={key.includes(name)} onChange={() => toggle(name)} />
              {name}
            </label>
          ))}
        </fieldset>
      )}
      {isOpen && key.length > 0 && <RowGroups query={query} stamp={stamp} />}
    </>
  );
}

function RowGroups({ query, stamp }: { query: Query; stamp: string }) {
  const { data, error } = useView('rows', query, stamp);
  if (!data) {
    return <Pending error={error} doing="Comparing" />;
  }
  if (!data.length) {
    return <p role="status">Matched by this key, no row differs.</p>;
  }
  return data.map(group => <RowGroup key={group.change} group={group} />);
}

function RowGroup({ group }: { group: ChangedRows }) {
  const { change, columns, rows } = group;
  return (
    <table className="injectlab-Grid">
      <caption>
        {SIGNS[change]} {count(group.count, 'row')} {change}
        {rows.length < group.count && `, of which the first ${rows.length} are shown`}
        {group.more_columns > 0 && `, without ${count(group.more_columns, 'more column')}`}
      </caption>
      <thead>
        <tr>
          {columns.map(name => (
            <th key={name}>
              <Value text={name} />
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells, row) => (
          <tr key={row} className={`injectlab-mod-${change}`}>
            {cells.map(([value, changedTo], at) => (
              <td key={at}>
                {changedTo === undefined ? (
                  <Value text={value} />
                ) : (
                  <>
                    <del>
                      <Value text={value} />
                    </del>
                    {' → '}
                    <ins>
                      <Value text={changedTo} />
                    </ins>
                  </>
                )}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
