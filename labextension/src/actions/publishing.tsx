/** The two dialogs that make a package version. */

import { Dialog } from '@jupyterlab/apputils';
import React from 'react';

import { Call } from '../client';
import { Model } from '../model';
import { Output, Overview, Project } from '../records';
import { Subject, refOf } from '../subject';
import { FormProps, ask, fillIn, report, whileShowing } from './dialogs';
import { Check, Choices, Select, Text } from './fields';

const AUDIENCES = ['Everyone in the realm', 'Some users and groups', 'Only its owner'] as const;

interface Draft extends Omit<Output, 'audience'> {
  project: Project;
  audience: string;
  readers: string;
  message: string;
}

/** What the user has said. The rest follows from the project and the name. */
type Said = Pick<Draft, 'project' | 'name'> & Partial<Draft>;

export async function createPackage(model: Model, subject: Subject): Promise<void> {
  const overview = await model.current();
  const projects = overview.projects.filter(project => project.tables.length);
  const wanted = subject.project ?? model.package(subject.package)?.source;
  const project = wanted ? projects.find(({ name }) => name === wanted) : projects[0];
  if (!project) {
    throw new Error(
      `${wanted ? `You have no tables in "${wanted}"` : 'No project has tables yet'}. In a ` +
        'notebook, open a project with %project NAME and fill it with %load_table NAME FILE.'
    );
  }
  await fillIn<Said>({
    title: 'Create Package',
    action: 'Publish',
    initial: { project, name: subject.package ?? '' },
    draw: ({ value, change }) => (
      <PackageForm value={drafted(value, overview)} change={change} projects={projects} />
    ),
    submit: said => publish(model, callOf(drafted(said, overview), said))
  });
}

export async function switchContainer(model: Model, subject: Subject): Promise<void> {
  const { packages, containers } = await model.current();
  const targets = (packages ?? []).map(({ name }) => name).filter(n => !containers.includes(n));
  const isContainer = containers.includes(subject.package ?? '');
  const to = (!isContainer && refOf(subject)) || targets[0];
  if (!to) {
    throw new Error('There is no package to switch to. Create one first.');
  }
  await fillIn({
    title: 'Switch Container',
    action: 'Switch',
    initial: { container: isContainer ? subject.package! : '', to },
    draw: ({ value, change }) => (
      <>
        <p>Consumers inject the container, and get whichever package it points at.</p>
        <Text
          label="Container"
          placeholder="A new name, or an existing one"
          suggestions={containers}
          value={value.container}
          onChange={container => change({ container })}
        />
        <Select
          label="Point it at"
          options={[...new Set([to, ...targets])]}
          value={value.to}
          onChange={to => change({ to })}
        />
      </>
    ),
    submit: value => publish(model, { command: 'switch', arguments: value })
  });
}

/** Publish, unless a dry run has something to say of consumers and the user then thinks again. */
async function publish(model: Model, call: Call): Promise<boolean> {
  const trial = { ...call, arguments: { ...call.arguments, dry_run: true } };
  const preview = await whileShowing('Checking', model.client.outcome(trial));
  const action = Dialog.warnButton({ label: 'Publish' });
  if (preview.notes.length && !(await ask('Publish This Version?', preview, action))) {
    return false;
  }
  await report('Publishing', model.client.outcome(call));
  return true;
}

function PackageForm({ value, change, projects }: FormProps<Draft> & { projects: Project[] }) {
  const { project } = value;
  return (
    <>
      <Select
        label="Project"
        options={projects.map(({ name }) => name)}
        value={project.name}
        onChange={name => change({ project: projects.find(other => other.name === name) })}
      />
      <Text
        label="Package"
        placeholder="A new name, or an existing one"
        suggestions={project.outputs.map(({ name }) => name)}
        value={value.name}
        onChange={name => change({ name })}
      />
      <Choices
        label="Tables"
        names={project.tables.map(({ name }) => name)}
        value={value.tables}
        onChange={tables => change({ tables })}
      />
      {project.reports.length > 0 && (
        <Choices
          label="Reports"
          names={project.reports}
          value={value.reports}
          onChange={reports => change({ reports })}
        />
      )}
      <Select
        label="Audience"
        options={[...AUDIENCES]}
        value={value.audience}
        onChange={audience => change({ audience })}
      />
      {value.audience === AUDIENCES[1] && (
        <Text
          label="Users and groups"
          placeholder="user, user, @group"
          value={value.readers}
          onChange={readers => change({ readers })}
        />
      )}
      <Text
        label="Message"
        placeholder="What is new (optional)"
        value={value.message}
        onChange={message => change({ message })}
      />
      <Check
        label="Memory-map it: kernels share one copy, for more disk space"
        value={value.mapped}
        onChange={mapped => change({ mapped })}
      />
    </>
  );
}

/** An existing package starts from its last choices, so that its audience never widens unasked. */
function drafted(said: Said, realm: Overview): Draft {
  const last = said.project.outputs.find(output => output.name === said.name.trim());
  const { tables = null, reports = null, audience = null, mapped = realm.mapped } = last ?? {};
  return {
    ...{ tables, reports, mapped, message: '', readers: audience?.join(', ') ?? '' },
    audience: AUDIENCES[!audience ? 0 : audience.length ? 1 : 2],
    ...said
  };
}

function callOf(draft: Draft, said: Said): Call {
  // Names that were ticked in another project are not on the form.
  const { tables, reports } = draft.project;
  const readers = draft.audience === AUDIENCES[1] ? draft.readers.split(/[\s,]+/) : [];
  const audience = draft.audience === AUDIENCES[0] ? '*' : readers.filter(Boolean);
  return {
    command: 'create_package',
    project: draft.project.name,
    arguments: {
      name: draft.name.trim(),
      tables: draft.tables?.filter(name => tables.some(table => table.name === name)) ?? '*',
      reports: draft.reports?.filter(name => reports.includes(name)) ?? '*',
      // Left alone, it is the server's to keep or to narrow: what the form shows may be stale.
      share_with: 'audience' in said || 'readers' in said ? audience : null,
      memory_map: draft.mapped,
      message: draft.message.trim() || null
    }
  };
}
