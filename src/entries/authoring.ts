export type { SizeGuideline } from '../authoring/guide.js'
export { asksForWorkflow, loadAuthoringGuide } from '../authoring/guide.js'
export { readWorkflowToolInput, type WorkflowTool, type WorkflowToolInput, workflowTool } from '../authoring/tool.js'
