// In the build, this takes the place of the SDK's module for Node.js, which loads a copy of ajv. Cordon never has the SDK
// validate against a server's schema, since that would compile the server's text into code in this process.
export const CORS_IS_POSSIBLE = false

export class DefaultJsonSchemaValidator {
  getValidator(): never {
    throw new Error("Cordon does not compile an MCP server's schemas.")
  }
}
