import React, { useEffect, useState } from 'react';

import { Query } from '../client';
import { Loaded, useView } from '../components/live';
import { Disclosure, Grid, Pending, Value } from '../components/parts';
import { ColumnProfile, Counts, Views } from '../records';
import { count, dotted } from '../wording';

// However few rows a bin has, its bar can be told from that of an empty one.
const MIN_BAR_PERCENT = 6;

/** What each column of a table holds. It is computed when it is opened. */
export function Profile({ query, stamp }: { query: Query; stamp: string }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <section>
      <h2>
        <Disclosure label="Profile" isOpen={isOpen} toggle={() => setOpen(!isOpen)} />
      </h2>
      {isOpen && <Figures key={JSON.stringify([query, stamp])} query={query} stamp={stamp} />}
    </section>
  );
}

/** The profile so far. The server gives a long table's columns a few at a time. */
function useProfile(query: Query, stamp: string): Loaded<Views['profile']> {
  const [data, setData] = useState<Views['profile']>();
  const rest =
    data?.more_columns === 0 ? null : { ...query, start: `${data?.columns.length ?? 0}` };
  const { data: next, error } = useView('profile', rest, stamp);
  useEffect(() => {
    if (next) {
      setData(before => ({ ...next, columns: [...(before?.columns ?? []), ...next.columns] }));
    }
  }, [next]);
  return { data, error };
}

function Figures({ query, stamp }: { query: Query; stamp: string }) {
  const { data, error } = useProfile(query, stamp);
  if (!data) {
    return <Pending error={error} doing="Reading every row" />;
  }
  const end = (text: string | null) => text !== null && <Value text={text} />;
  return (
    <div className="injectlab-Profile">
      <p className="injectlab-Quiet" role="status">
        {count(data.rows, 'row')}.{data.columns.some(c => c.approximate) && ' ≈ is an estimate.'}
      </p>
      <Grid
        label="Profile"
        rows={data.columns}
        columns={['name', 'values', 'nulls', 'distinct', 'min', 'max']}
        cells={{
          name: c => <Value text={c.name} />,
          distinct: c => `${c.approximate ? '≈ ' : ''}${c.distinct.toLocaleString('en')}`,
          min: c => end(c.min),
          max: c => end(c.max),
          values: c => <Distribution column={c} rows={data.rows} />
        }}
      />
      {data.more_columns > 0 && (
        <Pending error={error} doing={`Reading ${count(data.more_columns, 'more column')}`} />
      )}
    </div>
  );
}

function Distribution({ column, rows }: { column: ColumnProfile; rows: number }) {
  const { histogram, frequent, nan, infinite } = column;
  const others = dotted(
    nan > 0 && `${nan.toLocaleString('en')} NaN`,
    infinite > 0 && `${infinite.toLocaleString('en')} infinite`
  );
  return (
    <>
      {histogram.length > 0 && <Histogram name={column.name} bins={histogram} />}
      {frequent.length > 0 && <Shares counts={frequent} rows={rows} />}
      {frequent.length > 0 && column.approximate && <small>≈ the most frequent of a sample</small>}
      {others && <small>{others}</small>}
    </>
  );
}

/** Bars, which open into their figures for those who cannot point at them or see them. */
function Histogram({ name, bins }: { name: string; bins: Counts }) {
  const [isOpen, setOpen] = useState(false);
  const most = Math.max(...bins.map(([, size]) => size));
  const total = bins.reduce((sum, [, size]) => sum + size, 0);
  const ranges = bins.map(([start, size], at): Counts[0] => {
    const end = bins[at + 1]?.[0];
    return [end ? `${start} to under ${end}` : `from ${start}`, size];
  });
  return (
    <>
      <button
        className="injectlab-Link injectlab-Histogram"
        aria-label={`Histogram of ${name}`}
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        {ranges.map(([range, size], at) => (
          <span
            key={at}
            title={`${range}: ${count(size, 'row')}`}
            style={share(size && Math.max(MIN_BAR_PERCENT, (100 * size) / most))}
          />
        ))}
      </button>
      {isOpen && <Shares counts={ranges} rows={total} />}
    </>
  );
}

function Shares({ counts, rows }: { counts: Counts; rows: number }) {
  return (
    <ul className="injectlab-Shares">
      {counts.map(([text, size], at) => (
        <li key={at} style={share((100 * size) / rows)}>
          <Value text={text} /> <span>{size.toLocaleString('en')}</span>
        </li>
      ))}
    </ul>
  );
}

function share(percent: number): React.CSSProperties {
  return { '--share': `${percent}%` } as React.CSSProperties;
}
