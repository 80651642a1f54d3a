import { ILayoutRestorer, JupyterFrontEnd } from '@jupyterlab/application';
import { MainAreaWidget, WidgetTracker } from '@jupyterlab/apputils';
import { CommandToolbarButton, LabIcon, folderIcon } from '@jupyterlab/ui-components';
import React from 'react';

import { LiveWidget, Services } from '../components/live';
import { lineageIcon, packageIcon } from '../icons';
import { Commands } from '../ids';
import { Subject, refOf } from '../subject';
import { LineageView } from './lineage';
import { PackageView } from './package';
import { ProjectView } from './project';
import { ViewProps } from './tables';

interface Design {
  command: string;
  View: React.FC<ViewProps>;
  icon: LabIcon;
  title: (subject: Subject) => string;
  /** The toolbar's labels, by command. */
  buttons: Record<string, string>;
}

const DESIGNS = {
  package: {
    command: Commands.openPackage,
    View: PackageView,
    icon: packageIcon,
    title: refOf,
    buttons: {
      [Commands.inject]: 'Inject',
      [Commands.lineage]: 'Lineage',
      [Commands.verify]: 'Verify',
      [Commands.switch]: 'Switch',
      [Commands.deletePackage]: 'Delete'
    }
  },
  project: {
    command: Commands.openProject,
    View: ProjectView,
    icon: folderIcon,
    title: ({ project = '' }) => project,
    buttons: {
      [Commands.useProject]: 'Use in Notebook',
      [Commands.createPackage]: 'Create Package',
      [Commands.refresh]: 'Refresh',
      [Commands.metadataManager]: 'Metadata Manager',
      [Commands.lineage]: 'Lineage'
    }
  },
  lineage: {
    command: Commands.lineage,
    View: LineageView,
    icon: lineageIcon,
    title: () => 'Lineage',
    buttons: {}
  }
} satisfies Record<string, Design>;

/** A main-area tab. There is one of each kind, so that browsing leaves no trail of them. */
export class Tab {
  subject: Subject = {};
  private readonly design: Design;
  private readonly tracker: WidgetTracker<MainAreaWidget>;

  constructor(
    private readonly kind: keyof typeof DESIGNS,
    private readonly app: JupyterFrontEnd,
    private readonly services: Services
  ) {
    this.design = DESIGNS[kind];
    this.tracker = new WidgetTracker({ namespace: `injectlab-${kind}` });
  }

  restoreWith(restorer: ILayoutRestorer): void {
    const { command } = this.design;
    void restorer.restore(this.tracker, { command, args: () => this.subject, name: () => 'tab' });
  }

  async open(subject: Subject): Promise<void> {
    const known = this.tracker.find(() => true);
    const widget = known ?? this.create();
    this.show(widget, subject);
    if (!known) {
      this.app.shell.add(widget, 'main');
      await this.tracker.add(widget);
    }
    this.app.shell.activateById(widget.id);
  }

  private show(widget: MainAreaWidget, subject: Subject): void {
    this.subject = subject;
    widget.title.label = this.design.title(subject);
    widget.content.update();
    Object.keys(this.design.buttons).forEach(id => this.app.commands.notifyCommandChanged(id));
    void this.tracker.save(widget);
  }

  private create(): MainAreaWidget {
    const { View, icon, buttons } = this.design;
    const go = (subject: Subject) => this.show(widget, subject);
    const content = new LiveWidget(this.services, () => <View subject={this.subject} go={go} />);
    const widget: MainAreaWidget = new MainAreaWidget({ content });
    content.addClass('injectlab-View');
    widget.id = `injectlab-${this.kind}`;
    widget.title.icon = icon;
    widget.toolbar.setHidden(!Object.keys(buttons).length);
    widget.toolbar.addClass('injectlab-Toolbar');
    // A button asks the tab for its subject when it is pressed, so none can act on an earlier one.
    const args = { from: 'toolbar', tab: this.kind };
    for (const [id, label] of Object.entries(buttons)) {
      widget.toolbar.addItem(id, new CommandToolbarButton({ ...this.services, id, label, args }));
    }
    return widget;
  }
}
