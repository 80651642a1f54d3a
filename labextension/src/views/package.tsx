import React, { useEffect } from 'react';

import { gainsFromMapping } from '../actions/obstacles';
import { useServices, useView } from '../components/live';
import { ActionButton, Age, Badge, Banner, Grid, Pending } from '../components/parts';
import { Commands } from '../ids';
import { Package, Views } from '../records';
import { refOf } from '../subject';
import { count, origin, size } from '../wording';
import { Diff } from './diff';
import { Section, Tables, ViewProps } from './tables';

export function PackageView({ subject, go }: ViewProps) {
  const { model } = useServices();
  const listed = model.package(subject.package);
  const { data, error } = useView('package', { ref: refOf(subject) });
  useEffect(
    () => data && model.noteClosed(`${data.name}@${data.version}`, data.closed),
    [model, data]
  );
  if (!data) {
    return <Pending error={error} />;
  }
  const yanked = data.versions.find(row => row.version === data.version)?.yanked;
  // The list calls a package invalid once every version is yanked, and the two must agree.
  const { status } = yanked && listed?.version === data.version ? listed : data;
  const consumers = data.consumers ?? [];
  return (
    <article className="injectlab-Page">
      <h1>
        {data.name}
        <small>@{data.version}</small> <Badge status={status} />
        {data.deprecated && <Badge status="deprecated" />}
      </h1>
      {data.description && <p>{data.description}</p>}
      {data.message && <p className="injectlab-Quiet">{data.message}</p>}
      <Facts edition={data} />
      {data.deprecated && (
        <Banner tone="warn">This package is deprecated: {data.deprecated}</Banner>
      )}
      {data.reason && (
        <Banner tone={data.status === 'invalid' ? 'error' : 'warn'}>
          This version is {data.status}: {data.reason}
        </Banner>
      )}
      {data.late_since && (
        <Banner tone="warn">
          This package is late. A new version was due <Age time={data.late_since} />.
        </Banner>
      )}
      {yanked && <Banner tone="error">This version was yanked: {yanked}</Banner>}
      {data.amended && (
        <Banner tone="info">
          This version was amended <Age time={data.amended} />: rows were erased from it.
        </Banner>
      )}
      {data.problems.map(problem => (
        <Banner key={problem} tone="warn">
          {problem}
        </Banner>
      ))}
      {listed && gainsFromMapping(listed) && <MappingAdvice found={listed} />}
      {data.readme && (
        // The server draws the Markdown so that it runs nothing and fetches nothing.
        <section
          className="injectlab-Readme jp-RenderedHTMLCommon"
          aria-label="README"
          tabIndex={0}
          dangerouslySetInnerHTML={{ __html: data.readme }}
        />
      )}
      <Tables tables={data.tables} subject={subject} go={go} />
      <Section title="Attached files" items={data.files}>
        <Grid
          label="Attached files"
          rows={data.files}
          columns={['name', 'suffix', 'bytes', 'hash']}
        />
      </Section>
      <Section title="Joins" items={data.joins}>
        <Grid label="Joins" rows={data.joins} columns={['name', 'left', 'right', 'cardinality']} />
      </Section>
      <Section title="Reports" items={data.reports}>
        <Grid label="Reports" rows={data.reports} />
      </Section>
      <Section
        title="Consumers"
        items={consumers}
        none={data.consumers ? 'No project has injected it.' : 'They cannot be listed.'}
      >
        <Grid
          label="Consumers"
          rows={consumers}
          columns={[
            'project',
            'owner',
            'version',
            'through',
            'purpose',
            'follow',
            'since',
            'last_used'
          ]}
        />
      </Section>
      <Section title="Latest versions" items={data.versions}>
        <Grid
          label="Versions"
          rows={data.versions}
          columns={[
            'name',
            'created',
            'author',
            'rows',
            'consumers',
            'message',
            'amended',
            'yanked',
            'collected'
          ]}
          cells={{
            name: row => (
              <button className="injectlab-Link">
                {data.name}@{row.version}
              </button>
            )
          }}
          rowProps={row => ({
            'aria-current': row.version === data.version,
            onClick: () => go({ ...subject, version: row.latest ? undefined : row.version })
          })}
        />
      </Section>
      {data.versions.length > 1 && <Diff key={`${data.name}@${data.version}`} edition={data} />}
    </article>
  );
}

function Facts({ edition }: { edition: Views['package'] }) {
  const { audience, tables } = edition;
  const facts = {
    Source: origin(edition),
    Published: <Age time={edition.created} />,
    Size: size(tables.reduce((bytes, table) => bytes + table.bytes, 0)),
    Composition: edition.composition,
    Audience: audience ? audience.join(', ') || 'its owner alone' : 'everyone',
    'Memory-mapped': edition.mapped ? 'yes' : 'no',
    Licence: edition.licence,
    Contact: edition.contact
  };
  return (
    <dl className="injectlab-Facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

function MappingAdvice({ found }: { found: Package }) {
  const isMine = useServices().model.project(found.source);
  return (
    <Banner tone="info">
      Each of its {count(found.consumers ?? 0, 'consumer')} holds a copy in memory. With a memory
      map, all kernels on a host would share one, for five to ten times the disk space.{' '}
      {isMine ? (
        <ActionButton command={Commands.addMemoryMap} subject={{ package: found.name }}>
          Add Memory Map
        </ActionButton>
      ) : (
        `Ask ${found.owner} to add one.`
      )}
    </Banner>
  );
}
