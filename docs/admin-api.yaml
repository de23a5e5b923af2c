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
      summary: Engines, and the open turns of every gateway on the store
      parameters:
        - &user {name: user, in: query, schema: {type: string}}
        - &team {name: team, in: query, schema: {type: string}}
        - {name: priority, in: query, schema: {$ref: "#/components/schemas/Priority"}}
        - name: search
          in: query
          description: A turn's or a reply's id, or part of a user, end user, model or client
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Now"}}}
        default: *error
  /api/turns/{id}/cancel:
    post:
      summary: End a turn that runs or waits, at any gateway. Its client gets a 410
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
        - *team
        - name: by
          in: query
          description: With end_user, a row for each person behind a key, and for nobody else
          schema: {enum: [user, end_user], default: user}
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/User"}}}
        default: *error
  /api/teams:
    get:
      summary: Totals for each team, and where it stands against its limits
      parameters: [*since]
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Team"}}}
        default: *error
  /api/users/{name}/thinking:
    get:
      summary: The lengths of a user's thoughts
      parameters: [*name, *since, &end_user {name: end_user, in: query, schema: {type: string}}]
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Thinking"}}}
        default: *error
  /api/history:
    get:
      summary: Totals over time, in about 60 equal steps, the oldest first. Past 15 days, a step is whole days in `timezone`
      parameters: [*since, *user, *end_user, *team]
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Step"}}}
        default: *error
  /api/savings:
    get:
      summary: What early exit, resume, closing, loop breaking and cancel did
      parameters: [*since, *user, *end_user, *team]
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
        - {name: period, in: query, description: "As `since`, but from where the reports' period starts", schema: {type: string}}
        - *user
        - *end_user
        - *team
        - name: event
          in: query
          description: "`closed` and `stopped` are what the savings count as closing and cancel"
          schema: {enum: [observed, resumed, preempted, closed, stopped]}
        - {name: model, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: thought_end, in: query, schema: {$ref: "#/components/schemas/ThoughtEnd"}}
        - name: search
          in: query
          description: A turn's, a reply's or a trace's id, or part of a user, end user, model, client or error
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
        "200": {description: "RFC 4180. With X-Tazuna-Truncated: true, if more rows matched", content: {text/csv: {}}}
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
                properties:
                  id: {type: string}
                  key: {type: string}
                  other_profiles: &other_profiles
                    type: array
                    description: The other profiles that this name has. Its keys share their usage
                    items: {type: string}
        default: *error
  /api/keys/{id}:
    patch:
      summary: Give a key another profile
      parameters: [*id]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [profile], properties: {profile: {type: string}}}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: {type: object, properties: {id: {type: string}, other_profiles: *other_profiles}}
        default: *error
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
    WaitCause:
      enum: [slot, user_limit, team_limit, engine_down, engine_drained, retry, upload, slow_reader]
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
        teams: *texts
        timezone: *text
    Now:
      type: object
      properties:
        running: &count {type: integer, minimum: 0}
        waiting: *count
        matching: {type: integer, description: "Of those, how many pass the filters. Another gateway tells of 500 of each kind at most"}
        gateways:
          type: array
          description: This one, and each other that has written to the store in the last 30 seconds
          items:
            type: object
            properties:
              id: *text
              host: *text
              is_this: {type: boolean}
              age_ms: {type: integer, description: "Of its news, which it writes each second"}
              running: *count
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
              health:
                enum: [up, unreachable, failing, refused_key, unchecked]
                description: Also while it is drained. One that is failing answers, with errors
              busy_elsewhere: {type: integer, description: "Slots that other gateways have leased, in use or not"}
        turns:
          type: array
          description: At most 200. Those that run come first, and leave 100 places to those that wait, in the order that they would start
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
              gateway: *text
              end_user: *maybe_text
              team: *maybe_text
              path: *text
              client: *maybe_text
              arrived: &time {type: string, format: date-time}
              prompt_tokens: {type: integer, description: An estimate until an engine has counted}
              place: {type: [integer, "null"], description: "Among its gateway's waiting turns, from 1"}
              wait_cause: {oneOf: [{$ref: "#/components/schemas/WaitCause"}, {type: "null"}]}
              silent_ms: {type: [integer, "null"], description: Since its leg began or last gave a token}
              ceiling_reason: {enum: [profile, context, client, null]}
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
          description: The highest of those in `ceilings`
        generated_tokens: {type: integer, description: "All that engines generated, kept or not"}
        cached_tokens: &known_sum {type: [integer, "null"], description: Of the turns that have one}
        reread_tokens: *known_sum
        observed: {type: integer, description: Turns that an observed guard would have touched}
        team: *maybe_text
        end_user: *maybe_text
        ceilings: &ceilings
          type: array
          description: >-
            What cut thoughts, the most frequent first. It counts only those under the present
            thinking.max, and with the context size that their model last had
          items:
            type: object
            properties:
              profile: *text
              model: *text
              reason: {enum: [profile, context, client]}
              tokens: {type: integer, description: About the median length at which they were cut}
              at_ceiling: *count
              thoughts: {type: integer, description: All under that profile and model}
              max: {type: integer, description: thinking.max}
              context: {type: [integer, "null"], description: The engine's context size}
              advice:
                enum: [raise_max, raise_context, ask_client, null]
                description: Given if more than one thought, and over a tenth of them, were cut
              suggested_max: {type: [integer, "null"], description: "With raise_max, twice max"}
    Team:
      type: object
      properties:
        team: *text
        users: {type: integer, description: That sent a request in the period}
        requests: *count
        errors: *errors
        prompt_tokens: *count
        thinking_tokens: *count
        answer_tokens: *count
        mean_wait_ms: *count
        max_wait_ms: *count
        tokens_today: {type: integer, description: "As its quotas count them, whatever the period"}
        tokens_per_day: {type: [integer, "null"]}
        tokens_this_month: *count
        tokens_per_month: {type: [integer, "null"]}
    Thinking:
      type: object
      properties:
        grant: {type: [integer, "null"], description: The first grant that is usual for them now}
        ceiling: {type: [integer, "null"], description: Their profile's thinking.max}
        ceilings: *ceilings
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
        start: *time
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
            Turns that a client left or the operator ended while an engine worked on them; and their
            tokens until it was stopped
        estimated_turns: {type: integer, description: Turns whose engine sent no counts of tokens}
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
        waited_ms: {type: integer, description: "Before and between legs. `waits` has the causes"}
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
        end_user: *maybe_text
        team: *maybe_text
        waits:
          type: [array, "null"]
          description: Null in a row that a release without this field wrote
          items:
            type: object
            properties:
              cause: {$ref: "#/components/schemas/WaitCause"}
              start_ms: *start
              ms: *count
        observed:
          type: array
          description: What guards under `observe` would have done
          items:
            type: object
            properties:
              guard: {enum: [filters, judge, tool_rules]}
              action: {enum: [redact, block, reject, no_verdict]}
              rule: {type: string, description: "Where it stands in the profile, as in `output.block_patterns #2`"}
              part: {enum: [thought, answer, call]}
              count: *count
        estimated: {type: [boolean, "null"], description: Whether no engine sent counts of its tokens}
        error_message: {type: [string, "null"], description: What its client was told. Null for admin.read_key}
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
        state: {enum: [active, expired, revoked, no_profile]}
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
        end_user: *maybe_text
        waits_for: {type: [string, "null"], description: What keeps this gateway from starting its lines}
