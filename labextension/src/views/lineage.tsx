import { HTMLSelect } from '@jupyterlab/ui-components';
import React, { useLayoutEffect, useRef, useState } from 'react';

import { useServices, useView } from '../components/live';
import { Empty, Pending } from '../components/parts';
import { Commands } from '../ids';
import { subjectOf } from '../subject';
import { ViewProps } from './tables';

const ZOOMS = ['50%', '75%', '100%', '125%', '150%'];
const FIT = 'Fit to window';
// A graph that would be smaller than this starts at full size, where it can be read.
const MIN_READABLE_SCALE = 0.5;
const MARGIN_PIXELS = 20;

export function LineageView({ subject, go }: ViewProps) {
  const { overview } = useServices().model;
  const [chosenZoom, setZoom] = useState<string>();
  const [fit, setFit] = useState(1);
  const zoom = chosenZoom ?? (fit < MIN_READABLE_SCALE ? '100%' : FIT);
  const { project, package: name } = subject;
  const { data, error } = useView('lineage', { project, package: name });
  const options = (kind: string, items: { name: string }[]) =>
    items.map(item => (
      <option key={item.name} value={JSON.stringify({ [kind]: item.name })}>
        {item.name}
      </option>
    ));
  return (
    <div
      className="injectlab-Lineage"
      style={{ '--zoom': zoom === FIT ? fit : zoom } as React.CSSProperties}
    >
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
        <HTMLSelect aria-label="Zoom" value={zoom} onChange={e => setZoom(e.target.value)}>
          {[FIT, ...ZOOMS].map(text => (
            <option key={text}>{text}</option>
          ))}
        </HTMLSelect>
      </div>
      {!data ? (
        <Pending error={error} />
      ) : data.html ? (
        <Drawing html={data.html} onFit={setFit} />
      ) : (
        <Empty title="Nothing to draw">
          Projects and their packages appear here as they are made.
        </Empty>
      )}
    </div>
  );
}

/**
 * The server's drawing, as `%deps --graph` shows it. A newer one keeps the user's place.
 * `onFit` gets the scale at which all of it is in sight.
 */
function Drawing({ html, onFit }: { html: string; onFit: (scale: number) => void }) {
  const { commands } = useServices();
  const node = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = node.current!;
    const chosen = element.querySelector(':checked')?.ariaLabel;
    const { scrollLeft = 0, scrollTop = 0 } = element.querySelector('.viewport') ?? {};
    element.innerHTML = html;
    element.querySelectorAll('input').forEach(box => (box.checked = box.ariaLabel === chosen));
    const viewport = element.querySelector<HTMLElement>('.viewport')!;
    viewport.scrollTo(scrollLeft, scrollTop);
    const { width, height } = element.querySelector<HTMLElement>('.canvas')!.style;
    const observer = new ResizeObserver(() => {
      const across = (viewport.offsetWidth - 2 * MARGIN_PIXELS) / parseFloat(width);
      const down = (viewport.offsetHeight - 2 * MARGIN_PIXELS) / parseFloat(height);
      if (across > 0 && down > 0) {
        onFit(Math.min(1, across, down));
      }
    });
    observer.observe(viewport, { box: 'border-box' });
    return () => observer.disconnect();
  }, [html, onFit]);
  const open = (event: React.SyntheticEvent) => {
    const subject = subjectOf(event.target as Element);
    if (subject.project ?? subject.package) {
      void commands.execute(subject.project ? Commands.openProject : Commands.openPackage, subject);
    }
  };
  return <div ref={node} onDoubleClick={open} onKeyDown={e => e.key === 'Enter' && open(e)} />;
}
