// The source of the files in schemas/, which `npm run snapshots` writes.
import * as z from 'zod/mini'
import { HOST_MESSAGES } from '../../backends/host/protocol.js'
import { EVENT_FORMAT } from '../../contract/events.js'
import { runEventSchema } from '../../journal/event-schema.js'
import { controlSchema } from '../../operator/live/protocol.js'
import { lockSchema } from '../../run/lock/format.js'
import { MESSAGES_TO_HOST } from './host.js'
import { outcomeSchema } from './outcome.js'
import { requestSchema } from './request.js'

function publish(schema: z.core.$ZodType, title: string, description: string): object {
  const { $schema, ...rules } = z.toJSONSchema(schema, {
    // Draft 7 has validators in the most languages, and `input` leaves objects open to later fields.
    target: 'draft-7',
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum
    },
  })
  return { $schema, title, description, ...rules }
}

/** By file name, less `.json`. */
export const PUBLISHED_SCHEMAS = {
  event: publish(
    z.discriminatedUnion('type', [...runEventSchema.def.options, ...MESSAGES_TO_HOST]),
    'RunEvent',
    `One line that \`cordon run --events\` writes, in format ${EVENT_FORMAT}. Pass over a line whose type you do not know.`,
  ),
  control: publish(
    z.discriminatedUnion('type', [...controlSchema.options, ...HOST_MESSAGES]),
    'Control',
    'One line that `cordon run --events` reads.',
  ),
  outcome: publish(outcomeSchema, 'Outcome', 'How a run ended, as `cordon run --json` prints it.'),
  lock: publish(lockSchema, 'Lock', 'The file that `cordon lock` writes and `--locked` reads.'),
  'command-request': publish(requestSchema, 'AgentRequest', 'What the program of the `command` back end reads.'),
}
