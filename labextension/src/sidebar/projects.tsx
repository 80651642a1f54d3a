import { bellIcon, folderIcon, launchIcon, lockIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import { Services, useServices } from '../components/live';
import { ActionButton, Empty, OriginBadges, RowButton } from '../components/parts';
import { MenuButton, Tree, TreeRow } from '../components/tree';
import { tableIcon } from '../icons';
import { Commands } from '../ids';
import { Project } from '../records';
import { refOf } from '../subject';
import { count } from '../wording';

// With more projects than this, they start folded.
const FEW = 6;

export function Projects() {
  const services = useServices();
  const [chosen, setChosen] = useState<ReadonlyMap<string, boolean>>(new Map());
  const projects = services.model.overview?.projects;
  if (!projects) {
    return null;
  }
  if (!projects.length) {
    return (
      <Empty title="No projects yet">
        <p>
          A project holds your tables. <code>%project NAME</code> in a notebook makes one.
        </p>
        <ActionButton command={Commands.startProject}>Start a Project</ActionButton>
      </Empty>
    );
  }
  const isOthers = ({ name }: Project) => Number(name.includes('/'));
  const rows = projects
    .toSorted((a, b) => isOthers(a) - isOthers(b))
    .flatMap(project => {
      const isOpen = chosen.get(project.name) ?? projects.length <= FEW;
      const toggle = () => setChosen(new Map(chosen).set(project.name, !isOpen));
      const tables = isOpen ? project.tables.map(table => tableRow(services, project, table)) : [];
      return [{ ...projectRow(services, project), branch: { isOpen, toggle } }, ...tables];
    });
  return <Tree label="Projects" rows={rows} />;
}

function projectRow({ commands }: Services, project: Project): TreeRow {
  const subject = { project: project.name };
  const open = () => void commands.execute(Commands.openProject, subject);
  const changed = project.dependencies.filter(dependency => dependency.changed).length;
  const mark = `${changed} ${changed === 1 ? 'dependency has' : 'dependencies have'} changed`;
  return {
    key: project.name,
    label: changed ? `${project.name}, ${mark}` : project.name,
    level: 1,
    lines: 1,
    subject,
    open,
    draw: () => (
      <>
        <folderIcon.react tag={null} />
        <span title={`${project.name}: ${project.role}`}>{project.name}</span>
        {project.locked && <lockIcon.react tag="span" className="injectlab-Lock" title="Locked" />}
        {changed > 0 && (
          <RowButton
            className="injectlab-Mark"
            label={`${mark}: show why`}
            icon={bellIcon}
            onClick={() => commands.execute(Commands.changes, subject)}
          >
            {changed}
          </RowButton>
        )}
        <span className="injectlab-Actions">
          <RowButton label={`Open ${project.name}`} icon={launchIcon} onClick={open} />
          <MenuButton />
        </span>
      </>
    )
  };
}

function tableRow({ commands }: Services, project: Project, table: Project['tables'][0]): TreeRow {
  const { name, version } = table.package ?? {};
  const subject = { project: project.name, table: table.name, package: name, version };
  const from = table.package && refOf(subject);
  const label = `${table.name}, ${from ? `injected from ${from}` : table.origin}`;
  return {
    key: `${project.name}\n${table.name}`,
    label,
    level: 2,
    lines: 1,
    subject,
    open: () => void commands.execute(Commands.openProject, subject),
    draw: () => (
      <>
        <tableIcon.react tag={null} />
        <span title={`${label}, ${count(table.rows, 'row')}`}>{table.name}</span>
        <small>
          {table.origin.startsWith('derived') ? (
            <OriginBadges origin={table.origin} />
          ) : (
            (from ?? count(table.rows, 'row'))
          )}
        </small>
      </>
    )
  };
}
