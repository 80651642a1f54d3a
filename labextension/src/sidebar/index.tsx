import { CommandToolbarButton, PanelWithToolbar, SidePanel } from '@jupyterlab/ui-components';
import { AccordionPanel, Widget } from '@lumino/widgets';
import React from 'react';

import { LiveWidget, Services, useServices } from '../components/live';
import { Banner } from '../components/parts';
import { packageIcon } from '../icons';
import { Commands } from '../ids';
import { Model } from '../model';
import { Packages } from './packages';
import { Problems } from './problems';
import { Projects } from './projects';
import { Runs } from './runs';

export function createSidebar(services: Services): Widget {
  const sidebar = new SidePanel();
  sidebar.id = 'injectlab-sidebar';
  sidebar.node.tabIndex = -1;
  sidebar.title.icon = packageIcon;
  sidebar.title.caption = 'injectlab: packages and projects';
  sidebar.header.addWidget(new LiveWidget(services, () => <Realm />));

  const section = (label: string, Content: React.FC, buttons: string[] = []) => {
    const panel = new PanelWithToolbar();
    panel.id = `injectlab-${label.toLowerCase()}`;
    panel.title.label = label;
    panel.addClass('injectlab-Section');
    panel.addWidget(new LiveWidget(services, () => <Content />));
    for (const id of buttons) {
      const args = { from: 'toolbar' };
      panel.toolbar.addItem(id, new CommandToolbarButton({ ...services, id, label: '', args }));
    }
    sidebar.addWidget(panel);
  };
  section('Packages', Packages, [Commands.createPackage, Commands.lineage]);
  section('Projects', Projects);
  const accordion = sidebar.content as AccordionPanel;
  accordion.setRelativeSizes([3, 2]);
  // Lumino does not notice when problems change the header's height.
  new ResizeObserver(() => accordion.update()).observe(sidebar.header.node);
  // Most people never schedule anything, so this section comes with the first run.
  const addRuns = ({ overview, changed }: Model) => {
    if (overview?.runs?.length) {
      changed.disconnect(addRuns);
      section('Runs', Runs);
      accordion.setRelativeSizes([...accordion.relativeSizes().slice(0, 2), 0.25]);
    }
  };
  services.model.changed.connect(addRuns);
  return sidebar;
}

/** Give the keyboard to the first list or, while none is drawn, to the sidebar itself. */
export function focusSidebar({ node }: Widget): void {
  node.focus();
  node.querySelector<HTMLElement>('[role="treeitem"][tabindex="0"]')?.focus();
}

function Realm() {
  const { model } = useServices();
  const { overview, error } = model;
  return (
    <>
      <div className="injectlab-Realm">
        <h2>Realm</h2>
        {overview && (
          <span title={`${overview.realm}, as ${overview.user}`}>
            <bdi>{overview.realm}</bdi>
          </span>
        )}
      </div>
      <div className="injectlab-Problems">
        {error && (
          <Banner tone="error">
            {error} {overview && 'What is listed may be out of date. '}
            <button className="injectlab-Link" onClick={() => model.refresh()}>
              Try again
            </button>
          </Banner>
        )}
        {overview?.problems.map(problem => (
          <Banner key={problem} tone="warn">
            {problem}
          </Banner>
        ))}
        <Problems />
      </div>
    </>
  );
}
