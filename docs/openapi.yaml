openapi: 3.1.0
info:
  title: listruns
  version: "1"
  description: The run list, browse, the summary and the history. A host may mount each under a path of its own.
servers:
  - { url: /, description: The host that serves this description. }
security:
  - bearer: []

paths:
  /runs:
    get:
      operationId: listRuns
      summary: The caller's runs, newest first (OpenWOP RFC 0182)
      description: Needs the scope runs:read. Unknown parameters and unadvertised filters are ignored.
      parameters:
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - { name: workflowId, in: query, schema: { $ref: "#/components/schemas/Name" } }
        - { name: status, in: query, schema: { $ref: "#/components/schemas/Status" } }
      responses:
        "200":
          description: A page.
          headers:
            OpenWOP-Version: { $ref: "#/components/headers/version" }
            Listruns-Skipped: { $ref: "#/components/headers/skipped" }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RunPage" }
        "400": { $ref: "#/components/responses/Invalid" }
        "401": { $ref: "#/components/responses/Unauthenticated" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/Refused" }
        "406": { $ref: "#/components/responses/Refused" }
        "429": { $ref: "#/components/responses/Later" }
        "500": { $ref: "#/components/responses/Broken" }
        "503": { $ref: "#/components/responses/Later" }

  /host/example/runs:
    get:
      operationId: browseRuns
      summary: The caller's runs, for a UI
      description: Needs the scope runs:read. An unknown parameter, a sort that the store lacks, or more than 32 filter values give 400.
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/workflowIds"
        - $ref: "#/components/parameters/workflowName"
        - $ref: "#/components/parameters/statuses"
        - $ref: "#/components/parameters/label"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/finishedSince"
        - $ref: "#/components/parameters/finishedUntil"
        - name: sort
          in: query
          description: >-
            With finished, the order is by completedAt. With duration it is the longest first, or the shortest with
            order=oldest, and the list ends after 1,000 runs. Both leave out the runs that have none.
          schema: { type: string, enum: [created, finished, duration], default: created }
        - { name: order, in: query, schema: { type: string, enum: [newest, oldest], default: newest } }
        - name: skip
          in: query
          description: Passes over this many runs first, for page numbers. The cursor does not carry it.
          schema: { type: integer, minimum: 0, maximum: 1000000000, default: 0 }
        - name: fields
          in: query
          description: The optional members to keep, labels among them. The cursor does not carry it.
          explode: false
          schema: { type: array, items: { type: string } }
        - { name: count, in: query, description: Adds total and totalCapped., schema: { type: boolean, default: false } }
      responses:
        "200":
          description: A page.
          headers:
            OpenWOP-Version: { $ref: "#/components/headers/version" }
            Listruns-Skipped: { $ref: "#/components/headers/skipped" }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/BrowsePage" }
        "400": { $ref: "#/components/responses/Invalid" }
        "401": { $ref: "#/components/responses/Unauthenticated" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/Refused" }
        "429": { $ref: "#/components/responses/Later" }
        "500": { $ref: "#/components/responses/Broken" }
        "503": { $ref: "#/components/responses/Later" }

  /host/example/runs/summary:
    get:
      operationId: summarizeRuns
      summary: Counts of the caller's runs, by group and over time
      description: Needs the scope runs:read. It takes the filters of browse, and every count is under all of them.
      parameters:
        - $ref: "#/components/parameters/workflowIds"
        - $ref: "#/components/parameters/workflowName"
        - $ref: "#/components/parameters/statuses"
        - $ref: "#/components/parameters/label"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/finishedSince"
        - $ref: "#/components/parameters/finishedUntil"
        - name: by
          in: query
          description: The groups to count by.
          explode: false
          schema: { type: array, maxItems: 8, items: { $ref: "#/components/schemas/Group" } }
        - name: bucket
          in: query
          description: Counts over creation time, in at most 1,500 steps. It needs since; until defaults to now.
          schema: { type: string, enum: [minute, hour, day] }
        - name: zone
          in: query
          description: The IANA time zone whose clock sets the edges of the buckets.
          schema: { type: string, default: UTC, examples: [Asia/Kolkata] }
      responses:
        "200":
          description: The counts.
          headers:
            OpenWOP-Version: { $ref: "#/components/headers/version" }
            Listruns-Skipped: { $ref: "#/components/headers/skipped" }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Summary" }
        "400": { $ref: "#/components/responses/Invalid" }
        "401": { $ref: "#/components/responses/Unauthenticated" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/Refused" }
        "429": { $ref: "#/components/responses/Later" }
        "500": { $ref: "#/components/responses/Broken" }
        "503": { $ref: "#/components/responses/Later" }

  /api/v3/projects/{projectId}/packages/{packageName}/workflows/{workflowId}/runs:
    get:
      operationId: listHistory
      summary: The runs of a package's workflow, fenced and audited (QingLong ADR-0286)
      description: An unknown package or workflow gives the same empty page as one without runs.
      parameters:
        - { name: projectId, in: path, required: true, schema: { $ref: "#/components/schemas/Identifier" } }
        - { name: packageName, in: path, required: true, schema: { type: string, pattern: "^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$" } }
        - { name: workflowId, in: path, required: true, schema: { type: string, pattern: "^[a-z][a-z0-9-]{0,62}$" } }
        - { name: X-Request-Id, in: header, schema: { $ref: "#/components/schemas/Identifier" } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 64, default: 32 } }
        - name: after_admitted_at_ms
          in: query
          description: With after_run_id, the member next of the page before.
          schema: { $ref: "#/components/schemas/Whole" }
        - { name: after_run_id, in: query, schema: { $ref: "#/components/schemas/Identifier" } }
      responses:
        "200":
          description: A page, whose audit record is already durable.
          headers:
            X-Request-Id: { $ref: "#/components/headers/requestId" }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/HistoryPage" }
        "400": { $ref: "#/components/responses/HistoryError" }
        "401": { $ref: "#/components/responses/HistoryUnauthenticated" }
        "403": { $ref: "#/components/responses/HistoryError" }
        "404": { $ref: "#/components/responses/HistoryError" }
        "409": { $ref: "#/components/responses/HistoryError" }
        "429": { $ref: "#/components/responses/HistoryLater" }
        "503": { $ref: "#/components/responses/HistoryLater" }

components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }

  parameters:
    version: { name: OpenWOP-Version, in: header, schema: { type: string, examples: ["2", "2.0"] } }
    limit: { name: limit, in: query, description: Clamped to the host's maximum., schema: { type: integer, minimum: 1 } }
    cursor: { name: cursor, in: query, description: It remembers the filters and the sort., schema: { $ref: "#/components/schemas/Cursor" } }
    workflowIds:
      name: workflowId
      in: query
      description: Any of these workflows. With workflowName, either may match.
      explode: false
      schema: { type: array, minItems: 1, items: { $ref: "#/components/schemas/Name" } }
    workflowName:
      name: workflowName
      in: query
      description: Any of these workflows, by the name that people know. Where a store has no names, the id is the name.
      schema: { type: array, minItems: 1, items: { type: string, minLength: 1, maxLength: 1024, examples: [Weekly sales/EU] } }
    statuses:
      name: status
      in: query
      description: Any of these statuses.
      explode: false
      schema: { type: array, minItems: 1, items: { $ref: "#/components/schemas/Status" } }
    label:
      name: label
      in: query
      description: >-
        NAME:VALUE, NAME for any value, or !NAME for none. Terms of one name are alternatives, and different names must all hold.
        The names tag, parent, subject, workspace and error come from the snapshot.
      schema:
        type: array
        minItems: 1
        items: { type: string, pattern: "^!?[A-Za-z0-9][A-Za-z0-9._/-]{0,62}(:|$)", examples: ["branch:main", "!parent"] }
    q:
      name: q
      in: query
      description: Text in the run's id, its workflow, a label's value or its error message, in any letter case. A whole run id lists that run alone.
      schema: { type: string, maxLength: 256 }
    filter:
      name: filter
      in: query
      description: >-
        An expression that must hold beside the other filters, as filter.md describes: tests such as field:a,b or field:a* or
        field:>3, and words, with AND, OR, NOT and parentheses. At most 1,024 bytes and 32 values.
      schema: { type: string, maxLength: 1024, examples: ["status:failed -workflow:ping-* duration:>5m"] }
    since: { name: since, in: query, description: Created at or after this time., schema: { $ref: "#/components/schemas/Bound" } }
    until: { name: until, in: query, description: Created before this time., schema: { $ref: "#/components/schemas/Bound" } }
    finishedSince: { name: finishedSince, in: query, description: Finished at or after this time., schema: { $ref: "#/components/schemas/Bound" } }
    finishedUntil: { name: finishedUntil, in: query, description: Finished before this time., schema: { $ref: "#/components/schemas/Bound" } }

  headers:
    version: { required: true, description: The host's own version., schema: { type: string } }
    skipped:
      description: How many rows could not be listed or counted, for lack of a usable id or time. It is absent if there were none.
      schema: { type: integer, minimum: 1 }
    challenge: { required: true, description: A Bearer challenge (RFC 6750)., schema: { type: string } }
    retryAfter: { required: true, description: Seconds to wait., schema: { type: integer, minimum: 1 } }
    requestId: { required: true, schema: { $ref: "#/components/schemas/Identifier" } }

  responses:
    Invalid:
      description: A bad parameter, which details.field names, or a bad query string or version header.
      headers:
        OpenWOP-Version: { $ref: "#/components/headers/version" }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Unauthenticated:
      description: No valid credential.
      headers:
        OpenWOP-Version: { $ref: "#/components/headers/version" }
        WWW-Authenticate: { $ref: "#/components/headers/challenge" }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Forbidden:
      description: The caller is known, but lacks the right.
      headers:
        OpenWOP-Version: { $ref: "#/components/headers/version" }
        WWW-Authenticate: { description: 'With error="insufficient_scope", if it is the scope that is missing.', schema: { type: string } }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Refused:
      description: The list is off or the method is wrong (404), or the major version is not 2 (406).
      headers:
        OpenWOP-Version: { $ref: "#/components/headers/version" }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Later:
      description: The caller is too fast (429), or the store or the authenticator is down or too busy (503).
      headers:
        OpenWOP-Version: { $ref: "#/components/headers/version" }
        Retry-After: { $ref: "#/components/headers/retryAfter" }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Broken:
      description: The store broke its contract.
      headers:
        OpenWOP-Version: { $ref: "#/components/headers/version" }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    HistoryError:
      description: No page.
      headers:
        X-Request-Id: { $ref: "#/components/headers/requestId" }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/HistoryError" }
    HistoryUnauthenticated:
      description: No valid credential.
      headers:
        X-Request-Id: { $ref: "#/components/headers/requestId" }
        WWW-Authenticate: { $ref: "#/components/headers/challenge" }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/HistoryError" }
    HistoryLater:
      description: The caller is too fast (429), or something that the page needs is down (503).
      headers:
        X-Request-Id: { $ref: "#/components/headers/requestId" }
        Retry-After: { $ref: "#/components/headers/retryAfter" }
      content:
        application/json:
          schema: { $ref: "#/components/schemas/HistoryError" }

  schemas:
    RunPage:
      type: object
      required: [runs]
      additionalProperties: false
      properties:
        runs:
          type: array
          items: { allOf: [{ $ref: "#/components/schemas/Snapshot" }], unevaluatedProperties: false }
        nextCursor: { $ref: "#/components/schemas/Cursor" }

    BrowsePage:
      type: object
      required: [runs]
      additionalProperties: false
      dependentRequired: { total: [totalCapped], totalCapped: [total] }
      properties:
        runs:
          type: array
          items: { $ref: "#/components/schemas/Item" }
        nextCursor: { $ref: "#/components/schemas/Cursor" }
        prevCursor: { $ref: "#/components/schemas/Cursor" }
        total: { type: integer, minimum: 0, maximum: 1000 }
        totalCapped: { type: boolean, description: Whether there may be more than total. }
        searchedTo:
          description: >-
            The time for a search ended before the page was full. This is the sort time reached, and the cursor goes on from there.
            With sort=duration, only the runs that were created since then are ranked.
          type: string
          format: date-time

    Item:
      description: A snapshot, and what browse adds to it.
      unevaluatedProperties: false
      allOf:
        - $ref: "#/components/schemas/Snapshot"
        - type: object
          required: [createdAt]
          properties:
            createdAt: { type: string, format: date-time }
            workflowName: { type: string, description: "The store's name for the workflow, if that is not its id." }
            labels:
              description: The run's own labels, without those that come from the snapshot.
              type: object
              minProperties: 1
              propertyNames: { pattern: "^[A-Za-z0-9][A-Za-z0-9._/-]{0,62}$" }
              additionalProperties: { type: array, minItems: 1, uniqueItems: true, items: { type: string, minLength: 1, maxLength: 256 } }

    Summary:
      type: object
      required: [total, exact]
      additionalProperties: false
      properties:
        total: { type: integer, minimum: 0 }
        exact: { type: boolean, description: "False if the time ended first, so that every count is a lower bound." }
        by:
          description: Each group that was asked for, the largest count first.
          type: object
          propertyNames: { $ref: "#/components/schemas/Group" }
          additionalProperties: { type: array, maxItems: 200, items: { $ref: "#/components/schemas/Count" } }
        more: { description: The groups that have further values., type: array, items: { $ref: "#/components/schemas/Group" } }
        buckets: { description: "Oldest first, empty ones included.", type: array, maxItems: 1500, items: { $ref: "#/components/schemas/Bucket" } }

    Count:
      type: object
      required: [value, count]
      additionalProperties: false
      properties:
        value: { type: string }
        name: { type: string, description: "What to show, if not the value: a workflow's name, or what the headlines of a cause's runs share." }
        count: { type: integer, minimum: 1 }

    Bucket:
      type: object
      required: [start, counts]
      additionalProperties: false
      properties:
        start: { type: string, format: date-time }
        counts:
          type: object
          propertyNames: { $ref: "#/components/schemas/Status" }
          additionalProperties: { type: integer, minimum: 1 }

    Snapshot:
      description: An OpenWOP RunSnapshot. The protocol's own schema has the finer rules.
      type: object
      required: [runId, workflowId, status, owner, eventLogSchemaVersion]
      properties:
        runId: { $ref: "#/components/schemas/RunId" }
        workflowId: { $ref: "#/components/schemas/Name" }
        status: { $ref: "#/components/schemas/Status" }
        owner:
          type: object
          required: [tenant, subject]
          properties:
            tenant: { type: string }
            workspace: { type: string }
            subject: { $ref: "#/components/schemas/Subject" }
        eventLogSchemaVersion: { type: integer }
        compensationStatus: { type: string }
        currentNodeId: { $ref: "#/components/schemas/Name" }
        startedAt: { type: string, format: date-time }
        completedAt: { type: string, format: date-time }
        agent: { $ref: "#/components/schemas/Agent" }
        runOrchestrator: { $ref: "#/components/schemas/Agent" }
        nodeStates: { $ref: "#/components/schemas/AnyObject" }
        variables: { $ref: "#/components/schemas/AnyObject" }
        channels: { $ref: "#/components/schemas/AnyObject" }
        error:
          type: object
          required: [code, message]
          properties: { code: { type: string }, message: { type: string }, details: { $ref: "#/components/schemas/AnyObject" } }
        engineVersion: { type: integer }
        tags: { type: array, items: { type: string } }
        metadata: { $ref: "#/components/schemas/AnyObject" }
        configurable: { $ref: "#/components/schemas/AnyObject" }
        metrics: { $ref: "#/components/schemas/AnyObject" }
        parentRunId: { $ref: "#/components/schemas/RunId" }
        inputs: { $ref: "#/components/schemas/AnyObject" }
        extensions:
          type: object
          additionalProperties: true
          properties:
            listruns.omitted:
              description: Marks a run that is not shown whole.
              type: object
              minProperties: 1
              additionalProperties: false
              properties:
                members: { description: Those left out as unusable or over a limit., type: array, items: { type: string } }
                damaged: { description: "The stored run cannot be read, and is listed from its keys.", const: true }

    Subject:
      type: object
      required: [issuer, subjectId, tenant, lane, kind]
      properties:
        issuer: { type: string }
        subjectId: { type: string }
        tenant: { type: string }
        lane: { type: string }
        kind: { type: string }
        keyClass: { type: string }
        actor: { $ref: "#/components/schemas/Subject" }

    Agent:
      type: object
      required: [agentId]
      additionalProperties: { type: string }
      properties:
        agentId: { $ref: "#/components/schemas/Name" }

    Error:
      type: object
      required: [error, message]
      additionalProperties: false
      properties:
        error: { type: string }
        message: { type: string }
        details:
          type: object
          additionalProperties: false
          properties:
            field: { type: string }
            protocolVersions: { type: array, items: { type: string } }

    HistoryError:
      type: object
      required: [code]
      additionalProperties: false
      properties:
        code:
          type: string
          enum:
            - route_not_found
            - invalid_route_path
            - invalid_route_query
            - authentication_required
            - authentication_rate_limited
            - authentication_unavailable
            - forbidden
            - authorization_unavailable
            - invalid_request_body
            - invalid_workflow_run_query
            - authorization_fence_changed
            - workflow_run_list_unavailable
            - security_audit_unavailable

    HistoryPage:
      type: object
      required: [schema, projectId, packageName, workflowId, after, runs, truncated, next]
      additionalProperties: false
      properties:
        schema: { const: qinglong/plugin-package-workflow-run-list@v1 }
        projectId: { $ref: "#/components/schemas/Identifier" }
        packageName: { type: string }
        workflowId: { type: string }
        after: { $ref: "#/components/schemas/Position" }
        runs: { type: array, maxItems: 64, items: { $ref: "#/components/schemas/Entry" } }
        truncated: { type: boolean }
        next: { $ref: "#/components/schemas/Position" }

    Position:
      type: [object, "null"]
      required: [admittedAtMs, runId]
      additionalProperties: false
      properties:
        admittedAtMs: { $ref: "#/components/schemas/Whole" }
        runId: { $ref: "#/components/schemas/Identifier" }

    Entry:
      type: object
      required: [runId, status, version, eventSequence, stepCount, admittedAtMs, queuedAtMs, startedAtMs, finishedAtMs, cancelRequestedAtMs, cancelReason]
      additionalProperties: false
      properties:
        runId: { $ref: "#/components/schemas/Identifier" }
        status:
          type: string
          enum: [created, queued, dispatching, running, waiting_approval, retry_wait, lost, succeeded, failed, cancelled, timed_out]
        version: { type: integer, minimum: 1, maximum: 9007199254740991 }
        eventSequence: { $ref: "#/components/schemas/Whole" }
        stepCount: { type: integer, minimum: 1, maximum: 128 }
        admittedAtMs: { $ref: "#/components/schemas/Whole" }
        queuedAtMs: { $ref: "#/components/schemas/WholeOrNull" }
        startedAtMs: { $ref: "#/components/schemas/WholeOrNull" }
        finishedAtMs: { $ref: "#/components/schemas/WholeOrNull" }
        cancelRequestedAtMs: { $ref: "#/components/schemas/WholeOrNull" }
        cancelReason: { type: [string, "null"], enum: [user, policy, shutdown, reconcile, timeout, null] }

    Status:
      type: string
      enum: [pending, running, paused, waiting-approval, waiting-input, waiting-external, completed, failed, cancelling, cancelled]
    AnyObject: { type: object, additionalProperties: true }
    Group: { type: string, pattern: "^(status|workflow|cause|label:.+)$", examples: [status, workflow, cause, "label:tag"] }
    Bound:
      description: An RFC 3339 time, or a date for midnight UTC.
      anyOf: [{ type: string, format: date-time }, { type: string, format: date }]
    Cursor: { type: string, pattern: "^[A-Za-z0-9_-]+$", maxLength: 4096 }
    RunId: { type: string, description: The tenant and an opaque id., pattern: "^[^/]+/[^/]{16,128}$" }
    Name: { type: string, pattern: "^[A-Za-z0-9._~:-]{1,128}$" }
    Identifier: { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$" }
    Whole: { type: integer, minimum: 0, maximum: 9007199254740991 }
    WholeOrNull: { type: [integer, "null"], minimum: 0, maximum: 9007199254740991 }
