import { FilterBox, HTMLSelect, fileIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useEffect, useMemo, useState } from 'react';

import { gainsFromMapping, isUsable, nothingToPublish } from '../actions/obstacles';
import { Services, useServices, useView } from '../components/live';
import { ActionButton, Age, Badge, Banner, Empty, Pending, RowButton } from '../components/parts';
import { MenuButton, Tree, TreeRow } from '../components/tree';
import { columnIcon, injectIcon, tableIcon } from '../icons';
import { Commands } from '../ids';
import { injecting } from '../magics';
import { Settings } from '../model';
import { Match, Package, STATUSES } from '../records';
import { Subject } from '../subject';
import { count, dotted, origin, size } from '../wording';

const MATCHES_SHOWN = 5;
const TYPING_PAUSE_MS = 120;

const byName = new Intl.Collator(undefined, { numeric: true });
const ORDERS: Record<Settings['sortBy'], (a: Package, b: Package) => number> = {
  name: (a, b) => byName.compare(a.name, b.name),
  newest: (a, b) => Date.parse(b.created) - Date.parse(a.created),
  consumers: (a, b) => (b.consumers ?? 0) - (a.consumers ?? 0),
  size: (a, b) => b.bytes - a.bytes
};

export function Packages() {
  const services = useServices();
  const { overview, settings, error } = services.model;
  const [text, setText] = useState('');
  const [status, setStatus] = useState('');
  const [unfolded, setUnfolded] = useState<string[]>([]);
  const onFilter = useCallback((_: unknown, query = '') => setText(query.trim()), []);
  const search = useSearch(text);
  const all = useMemo(
    () => overview?.packages?.toSorted(ORDERS[settings.sortBy]),
    [overview, settings.sortBy]
  );
  if (!overview) {
    return error ? null : <Pending />;
  }
  if (!all) {
    return <Empty title="The hub cannot be reached">Your local tables can still be read.</Empty>;
  }
  if (!all.length) {
    return (
      <Empty title="No packages yet">
        <p>A package lets other projects read your tables, with nothing copied.</p>
        {nothingToPublish(services.model, {}) ? (
          <p>
            First load a table into a project, with <code>%load_table</code>.
          </p>
        ) : (
          <ActionButton command={Commands.createPackage}>Create a Package</ActionButton>
        )}
      </Empty>
    );
  }

  const words = text.toLowerCase().split(/\s+/);
  const isNamed = (found: Package) =>
    words.every(word => `${found.name} ${origin(found)}`.toLowerCase().includes(word));
  const matching = all.filter(found => isNamed(found) || search.matches.has(found.name));
  const shown = matching.filter(found => !status || found.status === status);
  const rows = shown.flatMap(found => {
    const key = `${found.name} ${text}`;
    const matches = (search.matches.get(found.name) ?? []).filter(match => match.table);
    const listed = unfolded.includes(key) ? matches : matches.slice(0, MATCHES_SHOWN);
    const under = listed.map(match => matchRow(services, found, match));
    const next = matches[listed.length];
    if (next) {
      const more = moreRow(matches.length - listed.length, () => setUnfolded([...unfolded, key]));
      // It has the key of the match that takes its place, which so keeps the focus.
      under.push({ ...more, key: matchRow(services, found, next).key });
    }
    return [packageRow(services, found), ...under];
  });
  return (
    <>
      <div className="injectlab-Filters">
        <FilterBox
          placeholder="Search"
          initialQuery={text}
          useFuzzyFilter={false}
          updateFilter={onFilter}
        />
        <span role="status">
          {shown.length < all.length && `${shown.length.toLocaleString('en')} of `}
          {count(all.length, 'package')}
        </span>
        <HTMLSelect aria-label="Status" value={status} onChange={e => setStatus(e.target.value)}>
          <option value="">Any status</option>
          {STATUSES.map(word => (
            <option key={word} value={word}>
              {word} ({matching.filter(found => found.status === word).length})
            </option>
          ))}
        </HTMLSelect>
      </div>
      {search.error && <Banner tone="error">Only names were searched. {search.error}</Banner>}
      {!search.complete && (
        <Banner tone="info">There are more matches than can be listed. Add a word.</Banner>
      )}
      {rows.length ? (
        <Tree key={`${text} ${status}`} label="Packages" rows={rows} />
      ) : search.pending ? (
        <Pending />
      ) : (
        <Empty title="Nothing matches">Try other words, or another status.</Empty>
      )}
    </>
  );
}

/** What the server finds inside packages, by package. Names are filtered at once, without it. */
function useSearch(text: string) {
  const [debounced, setDebounced] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setDebounced(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const { data, error } = useView('search', text && text === debounced ? { text } : null);
  const matches = new Map<string, Match[]>();
  for (const match of data?.matches ?? []) {
    matches.set(match.package, [...(matches.get(match.package) ?? []), match]);
  }
  return { matches, error, pending: !!text && !data && !error, complete: data?.complete ?? true };
}

function packageRow(services: Services, found: Package): TreeRow {
  const subject = { package: found.name };
  const { consumers, reason, description, deprecated, late_since: late } = found;
  const target = services.model.container(found.name)?.target;
  const hint = gainsFromMapping(found) && 'would gain from a memory map';
  return {
    ...handling(services, subject, found),
    key: found.name,
    label: [
      found.name,
      `version ${found.version}`,
      found.status,
      late && 'late',
      deprecated && 'deprecated'
    ]
      .filter(Boolean)
      .join(', '),
    level: 1,
    lines: 3 + [description, deprecated, reason, hint].filter(Boolean).length,
    draw: () => (
      <div className="injectlab-Card">
        <div>
          <b title={found.name}>{found.name}</b>
          <small className="injectlab-mod-whole">@{found.version}</small>
          <Badge status={found.status} title={reason} />
          {late && <Badge status="late" title="Its next version is overdue" />}
        </div>
        {description && <small title={description}>{description}</small>}
        <div>
          <small title={target ? `Points at ${target}` : `From project ${origin(found)}`}>
            {target ? `→ ${target}` : origin(found)}
          </small>
          <small className="injectlab-mod-whole">
            &nbsp;· {size(found.bytes)} · <Age time={found.created} narrow />
          </small>
        </div>
        <div>
          <small>
            {dotted(
              target ? 'container' : found.composition,
              consumers !== null && count(consumers, 'consumer'),
              found.mapped && 'mapped'
            )}
          </small>
          <Actions subject={subject} found={found} />
        </div>
        {deprecated && (
          <div>
            <Badge status="deprecated" />
            <small title={deprecated}>&nbsp;{deprecated}</small>
          </div>
        )}
        {reason && <small title={reason}>{reason}</small>}
        {hint && <small title={hint}>{hint}</small>}
      </div>
    )
  };
}

function matchRow(services: Services, found: Package, match: Match): TreeRow {
  const isFile = match.kind === 'file';
  const subject = isFile ? { package: found.name } : { package: found.name, table: match.table! };
  const name = match.column === null ? match.table! : `${match.table}.${match.column}`;
  const icon = isFile ? fileIcon : match.column === null ? tableIcon : columnIcon;
  return {
    ...handling(services, subject, found),
    key: JSON.stringify([found.name, match.kind, match.table, match.column]),
    label: isFile ? `${name}, attached file` : name,
    level: 2,
    lines: 1,
    draw: () => (
      <>
        <icon.react tag={null} />
        <span className="injectlab-Match" title={dotted(name, match.description)}>
          <bdi>{name}</bdi>
        </span>
        <Actions subject={subject} found={found} />
      </>
    )
  };
}

/** Stands for the matches that are not shown, and shows them. */
function moreRow(hidden: number, open: () => void): Omit<TreeRow, 'key'> {
  const label = `Show ${hidden.toLocaleString('en')} more ${hidden === 1 ? 'match' : 'matches'}`;
  const draw = () => <span className="injectlab-Link">{label}</span>;
  return { label, level: 2, lines: 1, open, draw };
}

function handling({ commands, notebooks }: Services, subject: Subject, found: Package) {
  const drag = (event: MouseEvent) => void notebooks.drag(injecting(subject), event);
  return {
    subject,
    open: () => void commands.execute(Commands.openPackage, subject),
    drag: isUsable(found) ? drag : undefined
  };
}

function Actions({ subject, found }: { subject: Subject; found: Package }) {
  const { commands } = useServices();
  return (
    <span className="injectlab-Actions">
      {isUsable(found) && (
        <RowButton
          label={`Inject ${subject.table ?? subject.package} into the notebook`}
          icon={injectIcon}
          onClick={() => commands.execute(Commands.inject, subject)}
        />
      )}
      <MenuButton />
    </span>
  );
}
