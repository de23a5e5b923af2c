openapi: 3.1.0
info:
  title: Tazuna admin API
  version: "1"
  description: >-
    Served on admin.listen. admin.key opens all of it. admin.read_key opens each GET except a
    request's text. Later releases may add fields. An unknown filter is an error.
security:
  - key: []

paths:
  /:
    get:
      summary: The dashboard. It holds no data, and asks for the key
      security: []
      responses:
        "200": {description: One page, content: {text/html: {}}}
  /metrics:
    get:
      summary: Metrics for Prometheus
      responses:
        "200": {description: The text format, content: {text/plain: {}}}
        default: &error
          description: 400, 401, 403, 404, 405 or 500
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  /api/gateway:
    get:
      summary: The gateway, and what the caller may do
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Gateway"}}}
        default: *error
  /api/now:
    get:
      summary: Engines and open turns
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Now"}}}
        default: *error
  /api/turns/{id}/cancel:
    post:
      summary: End a turn that runs or waits. Its client gets a 410
      parameters: [&id {name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "200": &done
          description: Done
          content: {application/json: {schema: {type: object}}}
        default: *error
  /api/engines/{name}/drain:
    post:
      summary: Give an engine no new legs. Those that run go on
      parameters: [&name {name: name, in: path, required: true, schema: {type: string}}]
      responses: {"200": *done, default: *error}
  /api/engines/{name}/resume:
    post:
      summary: Give a drained engine legs again
      parameters: [*name]
      responses: {"200": *done, default: *error}
  /api/users:
    get:
      summary: Totals for each user who sent a request, the most tokens first
      parameters:
        - &since
          name: since
          in: query
          description: How far back, as in 30m, 24h or 7d
          schema: {type: string, default: 24h}
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/User"}}}
        default: *error
  /api/users/{name}/thinking:
    get:
      summary: The lengths of a user's thoughts
      parameters: [*name, *since]
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Thinking"}}}
        default: *error
  /api/history:
    get:
      summary: Totals over time, in at most 61 equal steps, the oldest first
      parameters: [*since, &user {name: user, in: query, schema: {type: string}}]
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Step"}}}
        default: *error
  /api/savings:
    get:
      summary: What early exit, resume, closing, loop breaking and cancel did
      parameters: [*since, *user]
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Savings"}}}
        default: *error
  /api/requests:
    get:
      summary: Ledger rows, the newest first
      parameters: &filters
        - {name: since, in: query, description: All of the ledger if not given, schema: {type: string}}
        - *user
        - {name: model, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: thought_end, in: query, schema: {$ref: "#/components/schemas/ThoughtEnd"}}
        - name: search
          in: query
          description: A whole id or trace id, or part of a user, model, client or error
          schema: {type: string, maxLength: 1000}
        - {name: slower_than, in: query, description: As in 30s, schema: {type: string}}
        - {name: before, in: query, description: The id of the last page's last row, schema: {type: string}}
        - name: limit
          in: query
          description: 50 by default and 1,000 at most. For CSV, both are 100,000
          schema: {type: integer, minimum: 1}
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Request"}}}
        default: *error
  /api/requests.csv:
    get:
      summary: The same rows, less their lists
      parameters: *filters
      responses:
        "200": {description: RFC 4180, content: {text/csv: {}}}
        default: *error
  /api/requests/{id}:
    get:
      summary: One ledger row, within a second of the turn's end
      parameters: [*id]
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}
        default: *error
  /api/requests/{id}/text:
    get:
      summary: A turn's text, if ledger.text was on
      parameters: [*id]
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Text"}}}
        default: *error
  /api/batches:
    get:
      summary: Up to 200 batches, the open ones first and then the latest
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Batch"}}}
        default: *error
  /api/batches/{id}/cancel:
    post:
      summary: Ends a batch or a background response at once. Its results so far stay
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object}}}}
        default: *error
  /api/keys:
    get:
      summary: The keys in the store. Those in the configuration are not listed
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Key"}}}
        default: *error
    post:
      summary: Make a key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [user, profile]
              properties:
                user: {type: string}
                profile: {type: string}
                expires: {type: string, description: "From now, as in 90d. Never, if not given"}
      responses:
        "200":
          description: The only time that the key is shown
          content:
            application/json:
              schema:
                type: object
                required: [id, key]
                properties: {id: {type: string}, key: {type: string}}
        default: *error
  /api/keys/{id}:
    delete:
      summary: Revoke a key. Turns that it began go on
      parameters: [*id]
      responses: {"200": *done, default: *error}

components:
  securitySchemes:
    key: {type: http, scheme: bearer}
  # Every property that an object lists is always there.
  schemas:
    Status: {enum: [ok, cancelled, rejected, blocked, failed]}
    ThoughtEnd: {enum: [none, natural, ceiling, busy, loop, unfinished, settled]}
    Priority: {enum: [interactive, normal, batch]}
    Error:
      type: object
      properties:
        error:
          type: object
          properties:
            message: &text {type: string}
            type: *text
            param: &maybe_text {type: [string, "null"]}
            code: {type: integer, description: The HTTP status}
            reason: *text
    Gateway:
      type: object
      properties:
        version: *text
        read_only: {type: boolean, description: Whether the caller's key is admin.read_key}
        stores_text: {type: boolean}
        profiles: &texts {type: array, items: *text}
    Now:
      type: object
      properties:
        running: &count {type: integer, minimum: 0}
        waiting: *count
        engines:
          type: array
          items:
            type: object
            properties:
              name: *text
              kind: *maybe_text
              state:
                enum: [up, down, draining, drained]
                description: It is drained once its last leg has ended
              problem: {type: [string, "null"], description: Why it is down}
              slots: *count
              trusted_slots:
                type: integer
                description: Fewer than `slots` while it recovers from a failure, and 0 if drained
              busy: *count
        turns:
          type: array
          description: At most 200; those that run first, and then the oldest
          items:
            type: object
            properties:
              id: *text
              user: *text
              model: *text
              priority: {$ref: "#/components/schemas/Priority"}
              state: {enum: [waiting, reading, thinking, answering, judging]}
              engine: *maybe_text
              age_ms: *count
              waited_ms: *count
              thinking_tokens: *count
              answer_tokens: *count
              grant: *count
              ceiling: {type: integer, description: 0 for a turn that does not think}
              legs: *count
    User:
      type: object
      properties:
        user: *text
        profile: {type: string, description: Of their latest request}
        requests: *count
        errors: &errors {type: integer, description: "Rejected, blocked or failed"}
        prompt_tokens: *count
        thinking_tokens: *count
        answer_tokens: *count
        mean_wait_ms: *count
        max_wait_ms: *count
        thoughts: *count
        at_ceiling: *count
        early_exit_tokens: &net {type: integer, description: "Estimated to be saved, less all trials"}
        audited_stops: &stops {type: integer, description: Audits that would have been cut}
        changed_answers: &changed {type: integer, description: "Of those, with another answer at the end"}
        would_save_tokens: &would {type: integer, description: What those cuts would have saved}
        suggested_max:
          type: [integer, "null"]
          description: Twice the profile's thinking.max, if over a tenth of the thoughts reached it
        generated_tokens: {type: integer, description: "All that engines generated, kept or not"}
        cached_tokens: &known_sum {type: [integer, "null"], description: Of the turns that have one}
        reread_tokens: *known_sum
    Thinking:
      type: object
      properties:
        grant: {type: [integer, "null"], description: The first grant that is usual for them now}
        ceiling: {type: [integer, "null"], description: Their profile's thinking.max}
        bins:
          type: array
          description: Two to each doubling, with no gaps, from the shortest thought to the longest
          items:
            type: object
            properties:
              from: *count
              to: {type: integer, description: The next bin's from}
              thoughts: *count
              at_ceiling: {type: integer, description: Of those thoughts}
    Step:
      type: object
      properties:
        start: &time {type: string, format: date-time}
        requests: *count
        errors: *errors
        prompt_tokens: *count
        thinking_tokens: *count
        answer_tokens: *count
        mean_wait_ms: *count
        max_wait_ms: *count
    Saving:
      type: object
      properties: {turns: *count, tokens: *count}
    Savings:
      type: object
      properties:
        early_exit:
          type: object
          properties:
            turns: {type: integer, description: Answered turns whose thought was cut}
            tokens: *net
            trial_tokens: *count
            audited_stops: *stops
            changed_answers: *changed
            would_save_tokens: *would
        resume:
          $ref: "#/components/schemas/Saving"
          description: >-
            Answered turns that went on after a failure, a preemption, the engine's own limit or a
            repeated request; and the tokens that were not generated again
        closing:
          $ref: "#/components/schemas/Saving"
          description: >-
            Answered turns whose thought was closed at its ceiling, for a busy engine or because
            the model stopped inside it; and the tokens of those thoughts
        loop_breaking:
          $ref: "#/components/schemas/Saving"
          description: Answered turns whose thought looped; and its tokens until it was closed
        cancel:
          $ref: "#/components/schemas/Saving"
          description: >-
            Turns that a client left or the operator ended; and their tokens until the engine was
            stopped
    Request:
      type: object
      properties:
        id: *text
        arrived: *time
        user: *text
        profile: *text
        path: *text
        client: *maybe_text
        trace_id: *maybe_text
        model: *text
        priority: {$ref: "#/components/schemas/Priority"}
        status: {$ref: "#/components/schemas/Status"}
        error: {type: [string, "null"], description: Its code}
        prompt_tokens: *count
        thinking_tokens: *count
        answer_tokens: *count
        resumed_tokens: {type: integer, description: From an earlier try of the request}
        saved_tokens: {type: integer, description: "Not generated again, those included"}
        first_grant: *count
        ceiling: *count
        extensions: *count
        thinking_reason: *text
        thought_end: {$ref: "#/components/schemas/ThoughtEnd"}
        redactions: *count
        waited_ms: {type: integer, description: "For a slot, before and between legs"}
        first_token_ms: {type: [integer, "null"], description: From arrival}
        took_ms: *count
        legs:
          type: array
          items:
            type: object
            properties:
              engine: *text
              end:
                enum: [finished, cut, ceiling, busy, loop, answer_limit, no_answer, malformed,
                       rejected, blocked, context_full, preempted, refused, failed, cancelled,
                       paused, trial]
              tokens: {type: integer, description: "Generated, whether kept or not"}
              start_ms: &start {type: integer, description: From arrival}
              took_ms: *count
        internal:
          type: array
          items:
            type: object
            properties:
              purpose: {enum: [intent, judge]}
              model: *text
              outcome: *text
              tokens: *count
              start_ms: *start
              took_ms: *count
        intent:
          type: [object, "null"]
          required: [task, web, by]
          properties:
            task: *text
            web: {type: boolean}
            by: *text
            web_by:
              enum: [model, offer]
              description: What showed that it asks for the web, or may want it, if not the rules
            may_want_web: {const: true}
            may_need_thought: {const: true}
        withheld_tools: *texts
        decisions:
          type: array
          description: The plan. Empty for a request that was refused before it had one
          items:
            type: object
            properties:
              about: {type: string, description: "Such as model, priority, thinking or network tools"}
              choice: *text
              reason: *text
        generated_tokens:
          type: [integer, "null"]
          description: >-
            All that engines generated for it, with discarded text, the intent model and the judge.
            Null in a row that a release without this field wrote
        cached_tokens:
          type: [integer, "null"]
          description: Of the first leg's prompt. Null where the engine does not say
        reread_tokens:
          type: [integer, "null"]
          description: Of later legs' prompts, what was not cached. Null where the engine does not say
        ceiling_reason:
          enum: [profile, context, client, null]
          description: What set the ceiling. Null for a turn that does not think
        early_exit:
          type: [object, "null"]
          description: Null for a turn that was never paused for a trial
          required: [audit, threshold, trials, trial_tokens, net_tokens]
          properties:
            audit: {type: boolean}
            threshold: {type: number}
            trials: *count
            trial_tokens: *count
            net_tokens: {type: integer, description: "The estimated saving, less trial_tokens"}
            settled_at: {type: integer, description: The length of a thought that was cut}
            kept_answer: {type: boolean, description: "Whether its reply has the trial's answer"}
            would_save: {type: integer, description: In an audit that would have stopped}
            changed: {type: boolean, description: Whether its whole thought had another answer}
    Text:
      type: object
      description: Each part loses its middle past 64 KiB
      properties:
        request: {type: string, description: The body as the client sent it}
        thought: *text
        answer: {type: string, description: "After the filters, and then any tool calls"}
    Key:
      type: object
      properties:
        id: *text
        user: *text
        profile: *text
        state: {enum: [active, expired, revoked]}
        created: *time
        expires: &maybe_time {type: [string, "null"], format: date-time}
        revoked: *maybe_time
    Batch:
      type: object
      properties:
        id: *text
        user: *text
        endpoint: *text
        status: {enum: [in_progress, completed, failed, cancelled, expired]}
        total: *count
        completed: *count
        failed: *count
        running: {type: integer, description: "Lines that a gateway holds, in a slot or waiting for one"}
        created: *time
        ended: *maybe_time
        waits_for: {type: [string, "null"], description: What keeps this gateway from starting its lines}
