import { HTMLSelect } from '@jupyterlab/ui-components';
import React, { useLayoutEffect, useRef, useState } from 'react';

import { useServices, useView } from '../components/live';
import { Empty, Pending } from '../components/parts';
import { Commands } from '../ids';
import { subjectOf } from '../subject';
import { ViewProps } from './tables';

const ZOOMS = [50, 75, 100, 125, 150];

export function LineageView({ subject, go }: ViewProps) {
  const { overview } = useServices().model;
  const [zoom, setZoom] = useState(100);
  const { project, package: name } = subject;
  const { data, error } = useView('lineage', { project, package: name });
  const options = (kind: string, items: { name: string }[]) =>
    items.map(item => (
      <option key={item.name} value={JSON.stringify({ [kind]: item.name })}>
        {item.name}
      </option>
    ));
  return (
    <div className="injectlab-Lineage" style={{ '--zoom': `${zoom}%` } as React.CSSProperties}>
      <div className="injectlab-Controls">
        <HTMLSelect
          aria-label="Show the lineage of"
          value={JSON.stringify(project ? { project } : { package: name })}
          onChange={event => go(JSON.parse(event.target.value) as ViewProps['subject'])}
        >
          <option value="{}">The whole realm</option>
          <optgroup label="Projects">{options('project', overview?.projects ?? [])}</optgroup>
          <optgroup label="Packages">{options('package', overview?.packages ?? [])}</optgroup>
        </HTMLSelect>
        <HTMLSelect aria-label="Zoom" value={zoom} onChange={e => setZoom(Number(e.target.value))}>
          {ZOOMS.map(percent => (
            <option key={percent} value={percent}>
              {percent}%
            </option>
          ))}
        </HTMLSelect>
      </div>
      {!data ? (
        <Pending error={error} />
      ) : data.html ? (
        <Drawing html={data.html} />
      ) : (
        <Empty title="Nothing to draw">
          Projects and their packages appear here as they are made.
        </Empty>
      )}
    </div>
  );
}

/** The server's drawing, as `%deps --graph` shows it. A newer one keeps the user's place. */
function Drawing({ html }: { html: string }) {
  const { commands } = useServices();
  const node = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = node.current!;
    const chosen = element.querySelector(':checked')?.ariaLabel;
    const { scrollLeft = 0, scrollTop = 0 } = element.querySelector('.viewport') ?? {};
    element.innerHTML = html;
    element.querySelectorAll('input').forEach(box => (box.checked = box.ariaLabel === chosen));
    element.querySelector('.viewport')?.scrollTo(scrollLeft, scrollTop);
  }, [html]);
  const open = (event: React.SyntheticEvent) => {
    const subject = subjectOf(event.target as Element);
    if (subject.project ?? subject.package) {
      void commands.execute(subject.project ? Commands.openProject : Commands.openPackage, subject);
    }
  };
  return <div ref={node} onDoubleClick={open} onKeyDown={e => e.key === 'Enter' && open(e)} />;
}
