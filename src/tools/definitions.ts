import * as z from 'zod'

const path = z.string().min(1).max(4096)
const pattern = z.string().min(1).max(1000)
const searchPath = z.string().max(4096).nullish().describe('The file or folder to search. Default: the whole project.')

/** The tools of `api` agents. Names and parameters are the ones that scripts' prompts and models already know. */
export const TOOL_INPUTS = {
  Read: z
    .object({
      file_path: path,
      offset: z.int().min(0).nullish().describe('The first line to show, from 1.'),
      limit: z.int().min(1).nullish().describe('How many lines to show.'),
    })
    .describe('Shows a text file, each line after its number and a tab.'),
  Glob: z
    .object({ pattern: pattern.describe('Such as src/**/*.{ts,tsx}'), path: searchPath })
    .describe(
      'Lists the files whose paths match a glob. It enters node_modules and the like only when the path names them.',
    ),
  Grep: z
    .object({
      pattern: pattern.describe('A JavaScript regular expression, tried on each line.'),
      path: searchPath,
      glob: pattern.nullish().describe('Only files that match this, such as *.ts'),
      '-i': z.boolean().nullish().describe('Ignore letter case.'),
      output_mode: z.enum(['content', 'files_with_matches']).nullish().describe('Default: content.'),
    })
    .describe(
      'Finds lines in text files, as path:line:text. It enters node_modules and the like only when the path names them.',
    ),
  Edit: z
    .object({
      file_path: path,
      old_string: z.string().min(1).describe('The exact text, without line numbers. It must occur once.'),
      new_string: z.string(),
      replace_all: z.boolean().nullish().describe('Replace every occurrence.'),
    })
    .describe('Replaces text in a file.'),
  Write: z.object({ file_path: path, content: z.string() }).describe('Creates a file, or replaces all of one.'),
}

export type ApiTool = keyof typeof TOOL_INPUTS

export type InputOf<Tool extends ApiTool> = z.infer<(typeof TOOL_INPUTS)[Tool]>
