import React from 'react';

import { useServices, useView } from '../components/live';
import { Banner, Grid, Pending } from '../components/parts';
import { Commands } from '../ids';
import { carrying } from '../subject';
import { dotted } from '../wording';
import { Section, Tables, ViewProps } from './tables';

export function ProjectView({ subject, go }: ViewProps) {
  const { model, commands } = useServices();
  const { data, error } = useView('project', { name: subject.project });
  const project = model.project(subject.project);
  if (!data || !project) {
    return <Pending error={error} />;
  }
  const { dependencies } = project;
  const outputs = project.outputs.flatMap(({ name }) => model.package(name) ?? []);
  const link = ({ name, kind }: { name: string; kind?: string }) =>
    kind !== 'workbook' && kind !== 'link' && model.package(name) ? (
      <button
        className="injectlab-Link"
        {...carrying({ package: name })}
        onClick={() => void commands.execute(Commands.openPackage, { package: name })}
      >
        {name}
      </button>
    ) : (
      name
    );
  return (
    <article className="injectlab-Page">
      <h1>{project.name}</h1>
      <p className="injectlab-Quiet">{dotted(project.role, project.locked && 'locked')}</p>
      {project.problems.map(({ kind, summary, reason }) => (
        <Banner key={summary} tone={kind === 'late' ? 'warn' : 'error'}>
          <b>{summary}</b> {reason}
        </Banner>
      ))}
      {dependencies
        .filter(dependency => dependency.changed)
        .map(({ name, reason }) => (
          <Banner key={name} tone="warn">
            <b>{name}</b>: {reason}
          </Banner>
        ))}
      <Tables tables={data.tables} subject={subject} go={go} />
      <Section title="Attached files" items={data.files}>
        <Grid label="Attached files" rows={data.files} />
      </Section>
      <Section title="Dependencies" items={dependencies}>
        <Grid
          label="Dependencies"
          rows={dependencies}
          columns={[
            'name',
            'kind',
            'version',
            'latest',
            'status',
            'source',
            'follow',
            'deprecated'
          ]}
          cells={{ name: link }}
        />
      </Section>
      <Section title="Output packages" items={outputs}>
        <Grid
          label="Output packages"
          rows={outputs.map(found => ({ ...found }))}
          columns={['name', 'version', 'status', 'consumers', 'bytes', 'created', 'reason']}
          cells={{ name: link }}
        />
      </Section>
      <Section title="Sources" items={data.sources}>
        <Grid
          label="Sources"
          rows={data.sources}
          cells={{
            name: ({ name }) => (
              <button
                className="injectlab-Link"
                title="Open it in the Metadata Manager"
                onClick={() =>
                  void commands.execute(Commands.metadataManager, {
                    project: project.name,
                    package: name
                  })
                }
              >
                {name}
              </button>
            )
          }}
        />
      </Section>
      <Section title="Runs" items={data.runs}>
        <Grid
          label="Runs"
          rows={data.runs}
          columns={['name', 'status', 'started', 'cause', 'seconds', 'message']}
        />
      </Section>
    </article>
  );
}
