/** The dialog that makes a package version. */

import { Dialog } from '@jupyterlab/apputils';
import React from 'react';

import { Call } from '../client';
import { Model } from '../model';
import { Output, Overview, Project } from '../records';
import { Subject } from '../subject';
import { FormProps, ask, fillIn, report, whileShowing } from './dialogs';
import { Check, Choices, Select, Text } from './fields';

const AUDIENCES = ['Everyone', 'Some users and groups', 'Only its owner'] as const;

interface Draft extends Omit<Output, 'audience'> {
  project: Project;
  audience: string;
  readers: string;
  message: string;
}

type Ticks = Partial<Pick<Draft, 'tables' | 'reports' | 'files'>>;

/** What the user has said. The rest follows from the project and the name. */
interface Said extends Partial<Omit<Draft, keyof Ticks>> {
  project: Project;
  name: string;
  /** By project, since each has its own tables, reports and files. */
  ticks: ReadonlyMap<string, Ticks>;
}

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
    initial: { project, name: subject.package ?? '', ticks: new Map() },
    draw: ({ value, change }) => (
      <PackageForm
        value={drafted(value, overview)}
        change={changes => change(asSaid(value, changes))}
        projects={projects}
      />
    ),
    submit: said => {
      if (!said.name.trim()) {
        throw new Error('Give the package a name.');
      }
      return publish(
        model,
        callOf(drafted(said, overview), said),
        'Publish This Version?',
        'Publish'
      );
    }
  });
}

/** Publish, unless a dry run has something to say of consumers and the user then thinks again. */
export async function publish(
  model: Model,
  call: Call,
  question: string,
  label: string
): Promise<boolean> {
  const trial = { ...call, arguments: { ...call.arguments, dry_run: true } };
  const preview = await whileShowing('Checking', model.client.outcome(trial));
  const action = Dialog.warnButton({ label });
  if (preview.notes.length && !(await ask(question, preview, action))) {
    return false;
  }
  await report('Publishing', model.client.outcome(call), call.project);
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
        stale={project.tables
          .filter(table => table.origin === 'derived (stale)')
          .map(({ name }) => name)}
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
      {project.files.length > 0 && (
        <Choices
          label="Files"
          names={project.files}
          value={value.files}
          onChange={files => change({ files })}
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

function asSaid({ project, ticks }: Said, changes: Partial<Draft>): Partial<Said> {
  const isTick = 'tables' in changes || 'reports' in changes || 'files' in changes;
  const ticked = { ...ticks.get(project.name), ...changes };
  return isTick ? { ticks: new Map(ticks).set(project.name, ticked) } : changes;
}

/** An existing package starts from its last choices, so that it gains no table or reader unasked. */
function drafted(said: Said, realm: Overview): Draft {
  const last = said.project.outputs.find(output => output.name === said.name.trim());
  const present = said.project.tables.map(({ name }) => name);
  const { tables = present, reports = null, files = [] } = last ?? {};
  const { audience, mapped } = last ?? realm;
  return {
    ...{ tables, reports, files, mapped, message: '', readers: audience?.join(', ') ?? '' },
    audience: AUDIENCES[!audience ? 0 : audience.length ? 1 : 2],
    ...said,
    ...said.ticks.get(said.project.name)
  };
}

function callOf(draft: Draft, said: Said): Call {
  // The last version may have named tables, reports and files that are gone.
  const { tables, reports, files } = draft.project;
  const readers = draft.audience === AUDIENCES[1] ? draft.readers.split(/[\s,]+/) : [];
  const audience = draft.audience === AUDIENCES[0] ? '*' : readers.filter(Boolean);
  return {
    command: 'create_package',
    project: draft.project.name,
    arguments: {
      name: draft.name.trim(),
      tables: draft.tables?.filter(name => tables.some(table => table.name === name)) ?? '*',
      reports: draft.reports?.filter(name => reports.includes(name)) ?? '*',
      files: draft.files?.filter(name => files.includes(name)) ?? '*',
      // Left alone, it is the server's to keep or to narrow: what the form shows may be stale.
      share_with: 'audience' in said || 'readers' in said ? audience : null,
      memory_map: draft.mapped,
      message: draft.message.trim() || null
    }
  };
}
