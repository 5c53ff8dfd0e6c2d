import { printable } from '../../common/text.js'

/** HTML that Cordon wrote. Only `html` makes one, so a plain string can never reach a page as markup. */
class Markup {
  constructor(readonly source: string) {}
}

export type { Markup }

export type Content = Markup | string | number | false | undefined | Content[]

function write(content: Content): string {
  if (content instanceof Markup) return content.source
  if (Array.isArray(content)) return content.map(write).join('')
  if (content === false || content === undefined) return ''
  return printable(String(content)).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)
}

/** A template in which every value is text, unless it came from this function. Quote each attribute. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, index) => part + write(values[index])).join(''))
}
