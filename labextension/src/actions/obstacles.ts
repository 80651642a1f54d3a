/** Why an action could only be refused. Menus then leave it out, and toolbars disable it. */

import { Model } from '../model';
import { Dependency, Package } from '../records';
import { Subject, refOf } from '../subject';

/** The reason, if there is one. */
export type Obstacle = (model: Model, subject: Subject) => string | false;

export function isUsable({ status }: Package): boolean {
  return status === 'online' || status === 'outdated';
}

/** Several kernels would each hold a copy that is large enough to matter. */
export function gainsFromMapping(found: Package): boolean {
  return isUsable(found) && !found.mapped && (found.consumers ?? 0) >= 3 && found.bytes >= 10e6;
}

/** Whether a refresh has something to move the dependency to. */
export function canRefresh(model: Model, dependency: Dependency): boolean {
  const { name, kind, changed, status, version, latest } = dependency;
  // Only its file can have changed if it has no status, or is the latest version and online.
  const isFile = status === null || (status === 'online' && latest === version);
  const isBehind = latest !== null && latest !== version && !unusable(model, { package: name });
  return kind !== 'kept' && (isBehind || (isFile && changed));
}

/** It stands in the way of every action: a tab may outlive its project or package. */
export const gone: Obstacle = (model, { project, package: name, version }) => {
  if (project) {
    return !model.project(project) && 'The project no longer exists';
  }
  const isKnown = !name || version || model.package(name) || isOutput(model, name);
  return !isKnown && 'The package is not listed';
};

export const unusable: Obstacle = (model, subject) => {
  const found = model.package(subject.package);
  if (subject.version) {
    return model.closed.get(refOf(subject)) ?? false;
  }
  return found ? !isUsable(found) && `It is ${found.status}` : unlisted(model, subject);
};

export const unlisted: Obstacle = (model, subject) =>
  !!subject.package && !model.package(subject.package) && 'The package is not listed';

export const notInjectable: Obstacle = (model, subject) =>
  unlisted(model, subject) || unusable(model, subject);

export const notSwitchable: Obstacle = (model, subject) =>
  !model.container(subject.package) && unusable(model, subject);

export const notDeletable: Obstacle = (model, subject) => {
  const owner = model.package(subject.package)?.owner;
  const isMine = owner === model.overview?.user || isOutput(model, subject.package);
  return !isMine && (unlisted(model, subject) || `Only ${owner} can delete it`);
};

export const nothingToPublish: Obstacle = (model, subject) => {
  const name = subject.project ?? model.package(subject.package)?.source;
  const projects = model.overview?.projects.filter(project => !name || project.name === name);
  return !projects?.some(project => project.tables.length) && 'You have no tables to publish';
};

export function notMappable(isOn: boolean): Obstacle {
  return (model, subject) => {
    const found = model.package(subject.package);
    if (!found || !model.project(found.source)) {
      return 'Only its owners can do this';
    }
    return (found.mapped === isOn && 'It is so already') || (isOn && unusable(model, subject));
  };
}

export const fromFile: Obstacle = (model, subject) =>
  dependenciesOf(model, subject).some(found => subject.package && found.status === null) &&
  'The package came as a file';

export const unchanged: Obstacle = (model, subject) =>
  !dependenciesOf(model, subject).some(found => found.changed) && 'No dependency has changed';

export const nothingToRefresh: Obstacle = (model, subject) =>
  !dependenciesOf(model, subject).some(found => canRefresh(model, found)) &&
  'There is no newer version to move to';

export const nothingInjected: Obstacle = (model, { project }) =>
  !model.project(project)?.tables.some(table => table.package) && 'No table is injected';

export const locked: Obstacle = (model, { project }) =>
  !!model.project(project)?.locked && 'The project is locked';

/** Whether one of the user's projects or containers publishes the package. */
function isOutput(model: Model, name?: string): boolean {
  const outputs = model.overview?.projects.flatMap(project => project.outputs) ?? [];
  return outputs.some(output => output.name === name) || !!model.container(name);
}

/** The project's dependencies, or only the one on the subject's package. */
function dependenciesOf(model: Model, { project, package: name }: Subject): Dependency[] {
  const all = model.project(project)?.dependencies ?? [];
  return all.filter(found => !name || found.name === name);
}
