/** Commands that the server runs, with what the user is asked before and told after. */

import { Dialog, Notification } from '@jupyterlab/apputils';

import { Call, Refusal } from '../client';
import { Model } from '../model';
import { Verification } from '../records';
import { Subject, refOf } from '../subject';
import { ask, report, whileShowing } from './dialogs';
import { canRefresh } from './obstacles';

/** Show what would go and whom it affects. Ask again if that changes while the user decides. */
export async function destroy(
  { client }: Model,
  verb: 'Delete' | 'Detach',
  call: Call
): Promise<void> {
  const given = (more: object) => ({ ...call, arguments: { ...call.arguments, ...more } });
  const forced = verb === 'Delete' ? { force: true } : {};
  const look = () => client.outcome(given({ ...forced, dry_run: true }));
  const name = (call.arguments.name as string | undefined) ?? 'All Tables';
  const title = `${verb} ${name}${call.project ? ` from ${call.project}` : ''}?`;
  let preview = await look();
  while (await ask(title, preview, Dialog.warnButton({ label: verb }))) {
    const seen = preview;
    preview = await look();
    if (String(preview.notes) === String(seen.notes)) {
      const work = client.outcome(preview.details?.length ? given(forced) : call);
      return report(verb === 'Delete' ? 'Deleting' : 'Detaching', work, call.project);
    }
  }
}

/** Refresh at once, unless the project would lose a table. Then ask first. */
export async function refresh(
  { client }: Model,
  { project, package: name }: Subject
): Promise<void> {
  const run = (options: object) =>
    client.outcome({ command: 'refresh', project, arguments: { package: name, ...options } });
  try {
    await report('Refreshing', run({ keep_tables: true }), project);
  } catch (error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    // If it was refused for another reason, the dry run is refused too.
    const preview = await whileShowing('Checking', run({ dry_run: true }));
    if (
      await ask(
        `Refresh ${project} and Lose Tables?`,
        preview,
        Dialog.warnButton({ label: 'Refresh' })
      )
    ) {
      await report('Refreshing', run({}), project);
    }
  }
}

export async function showChanges(model: Model, { project }: Subject): Promise<void> {
  const changed = model.project(project)?.dependencies.filter(found => found.changed) ?? [];
  const canMove = changed.some(found => canRefresh(model, found));
  const advice = canMove
    ? 'The project stays as it is until you refresh it.'
    : 'There is no newer version to move to, so the project stays as it is.';
  const outcome = {
    summary: changed.length ? advice : 'No dependency has changed.',
    notes: [],
    details: changed.map(({ name, kind, reason }) => ({ name, kind, reason }))
  };
  const action = canMove ? Dialog.okButton({ label: 'Refresh' }) : undefined;
  if (await ask(`Changed Dependencies of ${project}`, outcome, action)) {
    await refresh(model, { project });
  }
}

export async function verify({ client }: Model, subject: Subject): Promise<void> {
  const call = { command: 'verify_package', arguments: { ref: refOf(subject), deep: true } };
  const { result } = await whileShowing('Verifying', client.run<Verification>(call));
  if (result.ok) {
    Notification.success(`${result.package} is whole: every file was hashed.`, { autoClose: 5000 });
  } else {
    const summary = `${result.package} has problems:`;
    await ask('Verify Package', { summary, notes: [], details: result.problems });
  }
}

export function setMemoryMap({ client }: Model, subject: Subject, isOn: boolean): Promise<void> {
  const command = isOn ? 'add_memory_map' : 'drop_memory_map';
  const work = client.outcome({ command, arguments: { name: subject.package } });
  return report(isOn ? 'Adding the memory map' : 'Dropping the memory map', work);
}
