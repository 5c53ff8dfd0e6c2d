export { loadAuthoringGuide } from '../authoring/guide.js'
export type { SizeGuideline } from '../authoring/size-guideline.js'
export { readWorkflowToolInput, type WorkflowTool, type WorkflowToolInput, workflowTool } from '../authoring/tool.js'
export { asksForWorkflow } from '../authoring/ultracode.js'
