import React, { ReactNode, useEffect, useRef } from 'react';

import { useView } from '../components/live';
import { Banner, Grid, OriginBadges, Pending } from '../components/parts';
import { TableSummary } from '../records';
import { Subject, carrying, refOf } from '../subject';
import { Profile } from './profile';

export interface ViewProps {
  subject: Subject;
  /** Show another version or table in the same tab. */
  go: (subject: Subject) => void;
}

const COLUMNS = ['name', 'type', 'description', 'label', 'unit', 'tags', 'formula'];

export function Section(props: {
  title: string;
  items: unknown[];
  none?: string;
  children: ReactNode;
}) {
  const { title, items, none } = props;
  if (!items.length && !none) {
    return null;
  }
  return (
    <section>
      <h2>
        {title} <small>{items.length || ''}</small>
      </h2>
      {items.length ? props.children : <p className="injectlab-Quiet">{none}</p>}
    </section>
  );
}

/** The tables of a package or a project, and the columns and first rows of the chosen one. */
export function Tables({ tables, subject, go }: ViewProps & { tables: TableSummary[] }) {
  const { project } = subject;
  const chosen = tables.find(table => table.name === subject.table) ?? tables[0];
  const subjectOf = ({ name: table, package: name, version }: TableSummary): Subject =>
    project && name ? { project, table, package: name, version } : { ...subject, table };
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    list.current?.querySelector('[aria-current="true"]')?.scrollIntoView({ block: 'nearest' });
  }, [chosen?.name]);
  return (
    <>
      <Section title="Tables" items={tables} none="No tables. %load_table and %inject add some.">
        <div ref={list} className="injectlab-Tables">
          <Grid
            label="Tables"
            rows={tables}
            columns={[
              'name',
              project ? 'package' : '',
              'rows',
              'columns',
              'bytes',
              'key',
              'description'
            ]}
            cells={{
              name: table => (
                <>
                  <button className="injectlab-Link">{table.name}</button>{' '}
                  <OriginBadges origin={table.origin} />
                </>
              )
            }}
            rowProps={table => ({
              ...carrying(subjectOf(table)),
              'aria-current': table === chosen,
              onClick: () => go({ ...subject, table: table.name })
            })}
          />
        </div>
      </Section>
      {chosen?.origin.startsWith('derived') && <Derivation table={chosen} />}
      {chosen && <Table subject={{ ...subject, table: chosen.name }} />}
    </>
  );
}

function Derivation({ table }: { table: TableSummary }) {
  return (
    <section>
      <h2>Query of {table.name}</h2>
      {table.origin === 'derived (stale)' && (
        <Banner tone="warn">
          This table is stale: its inputs have changed since it was computed.
        </Banner>
      )}
      <pre>{table.source}</pre>
    </section>
  );
}

function Table({ subject }: { subject: Subject }) {
  const { project, table } = subject;
  const query = { project, table, package: refOf(subject) };
  const { data, error } = useView('table', query);
  if (!data) {
    return <Pending error={error} />;
  }
  return (
    <>
      <section>
        <h2>Preview</h2>
        {data.preview ? (
          // The server draws it as it does for a notebook, and escapes all that users wrote.
          <div
            className="jp-RenderedHTMLCommon"
            dangerouslySetInnerHTML={{ __html: data.preview }}
          />
        ) : (
          <Banner tone="error">{data.problem}</Banner>
        )}
      </section>
      {data.stamp && <Profile query={query} stamp={data.stamp} />}
      <Section title={`Columns of ${table}`} items={data.columns}>
        <Grid label="Columns" rows={data.columns} columns={COLUMNS} />
      </Section>
    </>
  );
}
