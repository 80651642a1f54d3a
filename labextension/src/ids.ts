/** The commands. Each takes a `Subject`, or `{from: 'menu' | 'focus' | 'toolbar'}`, or else asks. */
export const Commands = {
  show: 'injectlab:show',
  createPackage: 'injectlab:create-package',
  inject: 'injectlab:inject',
  openPackage: 'injectlab:open-package',
  verify: 'injectlab:verify-package',
  switch: 'injectlab:switch',
  addMemoryMap: 'injectlab:add-memory-map',
  dropMemoryMap: 'injectlab:drop-memory-map',
  deletePackage: 'injectlab:delete-package',
  openProject: 'injectlab:open-project',
  useProject: 'injectlab:use-project',
  startProject: 'injectlab:start-project',
  changes: 'injectlab:show-changes',
  refresh: 'injectlab:refresh',
  metadataManager: 'injectlab:metadata-manager',
  detachTable: 'injectlab:detach-table',
  detachPackage: 'injectlab:detach-package',
  detachAll: 'injectlab:detach-all-tables',
  dropTable: 'injectlab:drop-table',
  deleteProject: 'injectlab:delete-project',
  lineage: 'injectlab:lineage'
} as const;
