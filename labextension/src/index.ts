import { ILayoutRestorer, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { INotebookTracker } from '@jupyterlab/notebook';
import { ISettingRegistry } from '@jupyterlab/settingregistry';

import { Client } from './client';
import { addCommands } from './commands';
import { Commands } from './ids';
import { addMenus } from './menus';
import { Model, Settings } from './model';
import { Notebooks } from './notebooks';
import { createSidebar, focusSidebar } from './sidebar';
import { Tab } from './views';

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'injectlab:plugin',
  description: 'Packages, their status, and the way into a notebook.',
  autoStart: true,
  requires: [INotebookTracker, ISettingRegistry],
  optional: [ILayoutRestorer, ICommandPalette],
  activate: (
    app,
    tracker: INotebookTracker,
    registry: ISettingRegistry,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null
  ) => {
    const { commands, shell } = app;
    const model = new Model(new Client(app.serviceManager.serverSettings));
    const services = { model, commands, notebooks: new Notebooks(app, tracker, model) };
    const tabs = {
      package: new Tab('package', app, services),
      project: new Tab('project', app, services),
      lineage: new Tab('lineage', app, services)
    };
    addCommands(app, services, tabs);
    addMenus(app.contextMenu);

    const sidebar = createSidebar(services);
    shell.add(sidebar, 'left', { rank: 250, type: 'injectlab' });
    commands.addCommand(Commands.show, {
      label: 'Show Packages and Projects',
      execute: () => {
        shell.activateById(sidebar.id);
        focusSidebar(sidebar);
      }
    });
    for (const command of Object.values(Commands)) {
      palette?.addItem({ command, category: 'injectlab', args: { isPalette: true } });
    }
    if (restorer) {
      restorer.add(sidebar, sidebar.id);
      Object.values(tabs).forEach(tab => tab.restoreWith(restorer));
    }
    void registry.load(plugin.id).then(settings => {
      const apply = () => model.configure(settings.composite as Settings);
      settings.changed.connect(apply);
      apply();
    });
  }
};

export default plugin;
