/** The dialog that points a container at a package. */

import React from 'react';

import { Model } from '../model';
import { Subject, refOf } from '../subject';
import { count } from '../wording';
import { fillIn } from './dialogs';
import { Select, Text } from './fields';
import { isUsable } from './obstacles';
import { publish } from './publishing';

/** Nothing is preset but what the user clicked, so that Enter alone switches nothing. */
export async function switchContainer(model: Model, subject: Subject): Promise<void> {
  const { packages, containers } = await model.current();
  const targets = (packages ?? []).filter(found => isUsable(found) && !model.container(found.name));
  const clicked = model.container(subject.package);
  const initial = { container: clicked?.name ?? '', to: clicked ? '' : refOf(subject) };
  const options = new Set([initial.to, ...targets.map(({ name }) => name)].filter(Boolean));
  if (!options.size) {
    throw new Error('There is no package to switch to. Create one first.');
  }
  await fillIn({
    title: 'Switch Container',
    action: 'Switch',
    initial,
    draw: ({ value, change }) => (
      <>
        <p>Consumers inject the container, and get whichever package it points at.</p>
        <Text
          label="Container"
          placeholder="A new name, or an existing one"
          suggestions={containers.map(({ name }) => name)}
          value={value.container}
          onChange={container => change({ container })}
        />
        <Select
          label="Point it at"
          placeholder="Choose a package"
          options={[...options]}
          value={value.to}
          onChange={to => change({ to })}
        />
        <p role="status">{present(model, value.container.trim())}</p>
      </>
    ),
    submit: ({ container, to }) => {
      if (!container.trim() || !to) {
        throw new Error(to ? 'Give the container a name.' : 'Choose the package to point it at.');
      }
      const call = { command: 'switch', arguments: { container: container.trim(), to } };
      return publish(model, call, `Switch ${container.trim()} to ${to}?`, 'Switch');
    }
  });
}

/** Where the container points now or, until one is named, where each of them does. */
function present(model: Model, name: string): string {
  const named = model.container(name);
  if (name && !named) {
    return model.package(name)
      ? `${name} is not a container of yours. Choose another name.`
      : `${name} will be a new container.`;
  }
  const lines = (named ? [named] : (model.overview?.containers ?? [])).map(({ name, target }) => {
    const consumers = count(model.package(name)?.consumers ?? 0, 'consumer');
    return `${name} now points at ${target}, and has ${consumers}.`;
  });
  return lines.join('\n');
}
