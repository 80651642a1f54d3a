/** Asking for the parts of a subject that a command was not given, as from the palette. */

import { InputDialog } from '@jupyterlab/apputils';

import { Model } from '../model';
import { Subject } from '../subject';
import { Obstacle } from './obstacles';

export type Need = 'package' | 'project' | 'input' | 'injected table' | 'local table';

/** The subject with all that is needed, or null if the user cancels. */
export async function complete(
  model: Model,
  title: string,
  given: Subject,
  needs: readonly Need[],
  obstacle?: Obstacle
): Promise<Subject | null> {
  const subject = { ...given };
  for (const need of needs) {
    const field = need === 'project' ? need : need.endsWith('table') ? 'table' : 'package';
    if (!subject[field]) {
      await model.current();
      const all = candidates(model, subject, need);
      const reasons = all.map(name => obstacle?.(model, { ...subject, [field]: name }));
      const items = all.filter((_, index) => !reasons[index]);
      const noun = need === 'input' ? 'injected package' : need;
      if (!items.length) {
        const why = [...new Set(reasons)].map(reason => ` ${reason}.`).join('');
        throw new Error(`There is no ${noun} to choose.${why}`);
      }
      const { value } = await InputDialog.getItem({ title, label: `Which ${noun}?`, items });
      if (!value) {
        return null;
      }
      subject[field] = value;
    }
  }
  return subject;
}

function candidates(model: Model, subject: Subject, need: Need): string[] {
  const { tables = [], dependencies = [] } = model.project(subject.project) ?? {};
  const items = {
    package: model.overview?.packages ?? [],
    project: model.overview?.projects ?? [],
    input: dependencies.filter(dependency => dependency.kind === 'package'),
    'injected table': tables.filter(table => table.package),
    'local table': tables.filter(table => !table.package)
  }[need];
  return items.map(item => item.name);
}
