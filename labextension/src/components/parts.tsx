/** Small parts that the sidebar, the views and the dialogs share. */

import { Time } from '@jupyterlab/coreutils';
import { Button, LabIcon, caretDownIcon, caretRightIcon } from '@jupyterlab/ui-components';
import React, { ReactNode, useEffect, useReducer } from 'react';

import { Origin, Row } from '../records';
import { Subject } from '../subject';
import { size } from '../wording';
import { useServices } from './live';

const HEADINGS: Record<string, string> = { bytes: 'size', sql: 'SQL', hash: 'checksum' };
// Enough for any number or time.
const MAX_UNBROKEN_CHARACTERS = 42;

export function Badge({ status, title }: { status: string; title?: string | null }) {
  return (
    <span className="injectlab-Badge" data-status={status} title={title ?? undefined}>
      {status}
    </span>
  );
}

/** Marks a derived table, and a stale one. */
export function OriginBadges({ origin }: { origin: Origin }) {
  return (
    <>
      {origin.startsWith('derived') && <Badge status="derived" title="Computed by a query" />}{' '}
      {origin === 'derived (stale)' && <Badge status="stale" title="Its inputs have changed" />}
    </>
  );
}

export function Age({ time, narrow }: { time: string; narrow?: boolean }) {
  const [, tick] = useReducer((ticks: number) => ticks + 1, 0);
  useEffect(() => {
    const timer = setInterval(tick, 30_000);
    return () => clearInterval(timer);
  }, []);
  const isRecent = Date.now() - Date.parse(time) < 60_000;
  return (
    <time dateTime={time} title={Time.format(time)}>
      {isRecent ? 'just now' : Time.formatHuman(time, narrow ? 'narrow' : 'long')}
    </time>
  );
}

/** A value from a table, which can be told from a null and from an empty text. */
export function Value({ text }: { text: string | null }) {
  if (!text) {
    return <i className="injectlab-Quiet">{text === null ? 'null' : 'empty'}</i>;
  }
  const long = text.length > MAX_UNBROKEN_CHARACTERS ? 'injectlab-mod-long' : '';
  const padded = text === text.trim() ? '' : 'injectlab-mod-padded';
  return (
    <bdi className={`injectlab-Value ${long} ${padded}`} title={long ? text : undefined}>
      {text}
    </bdi>
  );
}

export function Banner({
  tone,
  children
}: {
  tone: 'info' | 'warn' | 'error';
  children: ReactNode;
}) {
  return (
    <div className="injectlab-Banner" data-tone={tone} role={tone === 'error' ? 'alert' : 'note'}>
      {children}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="injectlab-Empty" role="status">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

/** Stands in for a view that has not come, or has failed. */
export function Pending({ error, doing = 'Loading' }: { error?: string; doing?: string }) {
  return error ? <Banner tone="error">{error}</Banner> : <p className="injectlab-Wait">{doing}…</p>;
}

/** Shows and hides a part of a page that is computed only on demand. */
export function Disclosure(props: { label: string; isOpen: boolean; toggle: () => void }) {
  const icon = props.isOpen ? caretDownIcon : caretRightIcon;
  return (
    <button
      className="injectlab-Link injectlab-Disclosure"
      aria-expanded={props.isOpen}
      onClick={props.toggle}
    >
      <icon.react tag={null} />
      {props.label}
    </button>
  );
}

export function ActionButton(props: { command: string; subject?: Subject; children: ReactNode }) {
  const { commands } = useServices();
  return (
    <Button
      className="jp-mod-styled jp-mod-accept"
      small
      onClick={() => void commands.execute(props.command, props.subject)}
    >
      {props.children}
    </Button>
  );
}

/** A button inside a row. The keyboard reaches its action by the row's menu instead. */
export function RowButton(props: {
  label: string;
  icon?: LabIcon;
  className?: string;
  onClick: (button: HTMLElement) => unknown;
  children?: ReactNode;
}) {
  return (
    <button
      className={`injectlab-RowButton ${props.className ?? ''}`}
      title={props.label}
      aria-label={props.label}
      tabIndex={-1}
      onClick={event => {
        event.stopPropagation();
        props.onClick(event.currentTarget);
      }}
    >
      {props.icon && <props.icon.react tag={null} />}
      {props.children}
    </button>
  );
}

/** Rows under the chosen columns, less those that are empty throughout. */
export function Grid<R extends Row>(props: {
  label: string;
  rows: R[];
  columns?: string[];
  cells?: Record<string, (row: R) => ReactNode>;
  rowProps?: (row: R) => React.HTMLAttributes<HTMLElement>;
}) {
  const { rows, cells = {} } = props;
  const columns = (props.columns ?? Object.keys(rows[0] ?? {})).filter(
    column => column in cells || rows.some(row => !isBlank(row[column]))
  );
  const numeric = new Set(
    columns.filter(column => rows.some(row => typeof row[column] === 'number'))
  );
  const classOf = (column: string) => (numeric.has(column) ? 'injectlab-mod-number' : undefined);
  return (
    <table className="injectlab-Grid" aria-label={props.label}>
      <thead>
        <tr>
          {columns.map(column => (
            <th key={column} className={classOf(column)}>
              {HEADINGS[column] ?? column.replaceAll('_', ' ')}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index} {...props.rowProps?.(row)}>
            {columns.map(column => (
              <td key={column} className={classOf(column)}>
                {cells[column] ? cells[column](row) : cell(column, row[column])}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function isBlank(value: unknown): boolean {
  return Array.isArray(value) ? !value.length : !value && value !== 0;
}

function cell(column: string, value: unknown): ReactNode {
  if (isBlank(value)) {
    return null;
  }
  if (typeof value === 'number') {
    return column === 'bytes' ? size(value) : value.toLocaleString('en');
  }
  const text = Array.isArray(value) ? value.join(', ') : value === true ? 'yes' : String(value);
  if (['created', 'since', 'started', 'amended', 'last_used'].includes(column)) {
    return <Age time={text} />;
  }
  if (column === 'status') {
    return <Badge status={text} />;
  }
  return ['sql', 'formula', 'type', 'hash'].includes(column) ? <code>{text}</code> : text;
}
