// A Llama model with random weights, as a GGUF file: enough for a real server to tokenize, sample and fill a context.
const WIDTH = 32
const HIDDEN = 64
const ALIGNMENT = 32
const TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 }
const TOKEN = { unknown: 2, control: 3, byte: 6 }

const uint32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer)
const uint64 = (value: number) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer)
const float32 = (value: number) => Buffer.from(Float32Array.of(value).buffer)
const string = (text: string) => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)])
const WRITERS = { uint32, int32: uint32, float32, string, bool: (value) => Buffer.of(Number(value)) } as Record<
  string,
  (value: unknown) => Buffer
>

function entry([key, type, value]: [string, keyof typeof TYPES, unknown]) {
  const head = Array.isArray(value)
    ? [uint32(TYPES.array), uint32(TYPES[type]), uint64(value.length)]
    : [uint32(TYPES[type])]
  return Buffer.concat([string(key), ...head, ...[value].flat().map(WRITERS[type])])
}

/** Its tokens are bytes. It leans so far toward printable ones that it writes text, and toward its end so that it stops. */
export function tinyModel(): Buffer {
  const bytes = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`)
  const tokens = ['<unk>', '<s>', '</s>', ...bytes]
  const leaning = (token: number) => (token === 2 ? 0.1 : /[a-z"}]/.test(String.fromCharCode(token - 3)) ? 0 : -0.5)
  let seed = 1
  const noise = () => {
    seed = (seed * 48_271) % 2_147_483_647
    return (seed / 2_147_483_647 - 0.5) / 50
  }
  const tensors: [name: string, shape: number[], weight: (at: number) => number][] = [
    ['token_embd', [WIDTH, tokens.length], () => 1 + noise()],
    ['output', [WIDTH, tokens.length], (at) => leaning(Math.floor(at / WIDTH)) * (at < 3 * WIDTH ? 0.3 : 1) + noise()],
    ['output_norm', [WIDTH], () => 1],
    ['blk.0.attn_norm', [WIDTH], () => 1],
    ['blk.0.ffn_norm', [WIDTH], () => 1],
    ['blk.0.attn_q', [WIDTH, WIDTH], noise],
    ['blk.0.attn_k', [WIDTH, WIDTH], noise],
    ['blk.0.attn_v', [WIDTH, WIDTH], noise],
    ['blk.0.attn_output', [WIDTH, WIDTH], noise],
    ['blk.0.ffn_gate', [WIDTH, HIDDEN], noise],
    ['blk.0.ffn_up', [WIDTH, HIDDEN], noise],
    ['blk.0.ffn_down', [HIDDEN, WIDTH], noise],
  ]
  const metadata: Parameters<typeof entry>[0][] = [
    ['general.architecture', 'string', 'llama'],
    ['llama.context_length', 'uint32', 32_768],
    ['llama.embedding_length', 'uint32', WIDTH],
    ['llama.feed_forward_length', 'uint32', HIDDEN],
    ['llama.block_count', 'uint32', 1],
    ['llama.attention.head_count', 'uint32', 1],
    ['llama.attention.layer_norm_rms_epsilon', 'float32', 1e-5],
    ['tokenizer.ggml.model', 'string', 'llama'],
    // The server feeds the start of the reply to a schema's grammar, which allows no space before it.
    ['tokenizer.ggml.add_space_prefix', 'bool', false],
    ['tokenizer.ggml.tokens', 'string', tokens],
    ['tokenizer.ggml.scores', 'float32', tokens.map(() => 0)],
    [
      'tokenizer.ggml.token_type',
      'int32',
      [TOKEN.unknown, TOKEN.control, TOKEN.control, ...bytes.map(() => TOKEN.byte)],
    ],
  ]
  // Each tensor's size is a multiple of the alignment, so they follow each other with no gap.
  const data = tensors.map(([, [rows, columns = 1], weight]) =>
    Buffer.from(Float32Array.from({ length: rows * columns }, (_, at) => weight(at)).buffer),
  )
  const index = tensors.flatMap(([name, shape], at) => {
    const offset = data.slice(0, at).reduce((sum, { length }) => sum + length, 0)
    return [string(`${name}.weight`), uint32(shape.length), ...shape.map(uint64), uint32(0), uint64(offset)]
  })
  const counts = [uint64(tensors.length), uint64(metadata.length)]
  const head = Buffer.concat([Buffer.from('GGUF'), uint32(3), ...counts, ...metadata.map(entry), ...index])
  return Buffer.concat([head, Buffer.alloc(-head.length & (ALIGNMENT - 1)), ...data])
}
