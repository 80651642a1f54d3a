import React from 'react';

import { ask } from '../actions/dialogs';
import { useServices } from '../components/live';
import { Age, Badge, Empty } from '../components/parts';
import { Tree, TreeRow } from '../components/tree';
import { Run } from '../records';
import { dotted } from '../wording';

export function Runs() {
  const runs = useServices().model.overview?.runs ?? [];
  return runs.length ? <Tree label="Runs" rows={runs.map(runRow)} /> : <Empty title="No runs" />;
}

function runRow(run: Run): TreeRow {
  const { name, project, status, message, kind, cause, started, seconds } = run;
  const details = [{ kind, cause, status, started, seconds }];
  return {
    key: `${project}\n${run.run}`,
    label: `${name} in ${project}, ${status}`,
    level: 1,
    lines: 2,
    open: () => void ask(`${name} in ${project}`, { summary: message ?? '', notes: [], details }),
    draw: () => (
      <div className="injectlab-Card" title={message ?? undefined}>
        <div>
          <b>{name}</b>
          <Badge status={status} />
        </div>
        <div>
          <small>{dotted(project, cause)}</small>
          <small className="injectlab-mod-whole">
            &nbsp;· <Age time={started} narrow />
          </small>
        </div>
      </div>
    )
  };
}
