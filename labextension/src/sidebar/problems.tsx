import React from 'react';

import { useServices } from '../components/live';
import { Banner } from '../components/parts';
import { Commands } from '../ids';
import { count } from '../wording';

/** Each project's failures, and then each late package once, however many projects use it. */
export function Problems() {
  const { model, commands } = useServices();
  const all = model.overview?.projects.flatMap(project => project.problems) ?? [];
  const late = new Set(all.filter(({ kind }) => kind === 'late').map(({ summary }) => summary));
  const failures = all.filter(({ kind }) => kind !== 'late');
  const total = failures.length + late.size;
  return (
    <>
      {total > 1 && <h3>{count(total, 'problem')}</h3>}
      {failures.map(({ project, summary }) => (
        <Banner key={`${project}\n${summary}`} tone="error">
          <button
            className="injectlab-Link"
            title="Show the reason"
            onClick={() => void commands.execute(Commands.openProject, { project })}
          >
            {project}
          </button>
          : {summary}
        </Banner>
      ))}
      {[...late].map(summary => (
        <Banner key={summary} tone="warn">
          {summary}
        </Banner>
      ))}
    </>
  );
}
