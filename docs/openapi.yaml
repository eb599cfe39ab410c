openapi: 3.1.0
info:
  title: headgate decision service
  version: "1"
  description: Asks whether a request may pass. Only a 200 charges anything.
  license: {name: MIT, identifier: MIT}
servers:
  - url: http://127.0.0.1:8082
security:
  - bearer: []
  - token: []
  - {}
paths:
  /v1/check:
    post:
      operationId: check
      summary: Charge one limit, or several as one
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/OneCheck"
                - $ref: "#/components/schemas/SeveralChecks"
            example: {limit: per-user, key: ann, cost: 1, plan: pro}
      responses:
        "200": {$ref: "#/components/responses/Decision"}
        "429": {$ref: "#/components/responses/Decision"}
        "400": {$ref: "#/components/responses/Error", description: "Bad JSON, an unknown field or limit, or a wrong key or cost."}
        "401": {$ref: "#/components/responses/Error", description: The service's token is missing or wrong.}
        "403": {$ref: "#/components/responses/Error", description: "The key is banned, or the request has an Origin header."}
        "413": {$ref: "#/components/responses/Error", description: The body is larger than 32 KB.}
        "503": {$ref: "#/components/responses/Error", description: "The store is away and denies, or too many slots are open."}
  /v1/settle:
    post:
      operationId: settle
      summary: Refund, settle or release a receipt, once, at the instance that issued it
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Settlement"}
      responses:
        "200":
          description: The receipt is used.
          content:
            application/json:
              schema: {type: object, required: [settled], properties: {settled: {const: true}}}
        "400": {$ref: "#/components/responses/Error", description: The body is wrong. The receipt can still be used.}
        "401": {$ref: "#/components/responses/Error", description: The service's token is missing or wrong.}
        "404": {$ref: "#/components/responses/Error", description: "The receipt is used, expired or unknown."}
  /v1/forward-auth:
    get:
      operationId: forwardAuth
      summary: Run the policy's routes on a request that a proxy describes
      description: Any method will do. Envoy appends the client's path to this one in place of X-Forwarded-Uri.
      security:
        - token: []
        - {}
      parameters:
        - {name: X-Forwarded-Uri, in: header, required: true, schema: {type: string}}
        - {name: X-Forwarded-Method, in: header, schema: {type: string}}
        - {name: X-Forwarded-Host, in: header, schema: {type: string}}
        - {name: X-Forwarded-For, in: header, schema: {type: string}}
        - name: deny_status
          in: query
          description: Refuse with 403 or 401 and no body, and give the real status in X-Headgate-Status.
          schema: {type: integer, enum: [403]}
        - name: request_id
          in: query
          description: A request that was lately allowed under this id is not charged again.
          schema: {type: string}
      responses:
        "200":
          description: Forward the request.
          headers:
            X-User: {description: Empty unless verified., schema: {type: string}}
            X-Tenant: {description: Empty unless verified., schema: {type: string}}
        default: {$ref: "#/components/responses/Error", description: "The gateway's own refusal, to pass to the client."}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    token: {type: apiKey, in: header, name: X-Headgate-Token}
  responses:
    Decision:
      description: Allowed (200) or refused (429).
      headers:
        Retry-After: {description: "Seconds, on a refusal that time will end.", schema: {type: integer}}
        X-RateLimit-Limit: {schema: {type: integer, format: int64}}
        X-RateLimit-Remaining: {schema: {type: integer, format: int64}}
        X-RateLimit-Reset: {description: Unix seconds., schema: {type: integer, format: int64}}
        RateLimit: {schema: {type: string}}
        RateLimit-Policy: {schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Decision"}
    Error:
      description: Nothing was charged.
      content:
        application/json:
          schema: {type: object, required: [message], properties: {message: {type: string}}}
  schemas:
    Cost: {type: integer, format: int64, minimum: 0, maximum: 1000000000000000}
    KeyValue:
      oneOf:
        - {type: string, minLength: 1, maxLength: 4096}
        - {type: integer, minimum: 0}
    Check:
      type: object
      required: [limit]
      properties:
        limit: {type: string}
        key:
          description: A value for each part of the limit's key but global.
          oneOf:
            - $ref: "#/components/schemas/KeyValue"
            - {type: array, maxItems: 8, items: {$ref: "#/components/schemas/KeyValue"}}
        cost: {$ref: "#/components/schemas/Cost", description: "0 only asks. The default is the limit's own."}
        plan: {type: string}
    OneCheck:
      allOf:
        - $ref: "#/components/schemas/Check"
        - {type: object, properties: {receipt: {type: boolean, default: true}}}
    SeveralChecks:
      type: object
      required: [checks]
      additionalProperties: false
      properties:
        checks: {type: array, minItems: 1, maxItems: 32, items: {$ref: "#/components/schemas/Check"}}
        receipt: {type: boolean, default: true}
    Decision:
      type: object
      required: [allowed, remaining, retryAfterSec, receipt]
      properties:
        allowed: {type: boolean}
        remaining: {type: [integer, "null"], format: int64, description: Null if no limit is enforced on this key.}
        retryAfterSec: {type: [integer, "null"], format: int64, description: "0 if allowed; null if it can never pass."}
        limit: {type: string, description: The limit that these numbers describe.}
        delayMs: {type: integer, format: int64, description: From a leaky_bucket. Wait this long before going ahead.}
        receipt: {type: [string, "null"]}
    Settlement:
      type: object
      required: [receipt]
      additionalProperties: false
      description: Slots return in any case. Give at most one of cost and refund.
      properties:
        receipt: {type: string}
        refund: {type: boolean}
        cost:
          description: The real cost, alone or by the limit's name.
          oneOf:
            - $ref: "#/components/schemas/Cost"
            - {type: object, additionalProperties: {$ref: "#/components/schemas/Cost"}}
