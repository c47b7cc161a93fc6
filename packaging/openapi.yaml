openapi: 3.1.0
info:
  title: Bulkhead
  version: "1"
  description: Later releases may add routes, parameters, and members of any answer.
servers:
  - url: http://127.0.0.1:7470
security: [{token: []}]

paths:
  /healthz:
    get:
      summary: Whether the daemon answers
      security: []
      responses:
        "200":
          description: It does
          content:
            application/json:
              schema:
                type: object
                properties:
                  status: {const: ok}
        default: {$ref: "#/components/responses/Error"}
  /:
    get:
      summary: Lead a browser to the web page
      security: []
      responses:
        "302":
          description: The page is at /ui/
          content:
            text/plain: {}
        default: {$ref: "#/components/responses/Error"}
  /ui:
    get:
      summary: Lead a browser to the web page
      security: []
      responses:
        "302":
          description: The page is at /ui/
          content:
            text/plain: {}
        default: {$ref: "#/components/responses/Error"}
  /ui/:
    get:
      summary: The web page
      security: []
      responses:
        "200":
          description: Its document
          content:
            text/html: {}
        default: {$ref: "#/components/responses/Error"}
  /ui/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: A file of the web page
      security: []
      responses:
        "200":
          description: A script, a style sheet, an icon or the licences
          content:
            "*/*": {}
        default: {$ref: "#/components/responses/Error"}
  /v1/login-codes:
    post:
      summary: Make a code that logs in once, with the caller's rights
      security: [{token: []}, {readToken: []}]
      parameters:
        - name: for
          in: query
          description: How long the login lasts, as seconds or a time; 8h by default, 24h at most
          schema: {type: string}
      responses:
        "200":
          description: The code, and until when it can be used
          content:
            application/json:
              schema:
                type: object
                properties:
                  code: {type: string}
                  expires: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/login:
    post:
      summary: Exchange a code for a short-lived token
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [code]
              properties:
                code: {type: string}
      responses:
        "200":
          description: The token
          content:
            application/json:
              schema:
                type: object
                properties:
                  token: {type: string}
                  expires: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/logout:
    post:
      summary: End the caller's token, if it is short-lived
      security: [{token: []}, {readToken: []}]
      responses:
        "200":
          description: It is done
          content:
            application/json:
              schema:
                type: object
                properties:
                  status: {const: ok}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      summary: Metrics for Prometheus
      security: [{token: []}, {readToken: []}]
      responses:
        "200":
          description: Its text format
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies:
    get:
      summary: List the topologies
      security: [{token: []}, {readToken: []}]
      responses:
        "200":
          description: Their statuses
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Status"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Start a topology, and answer once it runs
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [definition, manifest]
              properties:
                definition: {type: object, description: As in topology.schema.json}
                manifest: {$ref: "#/components/schemas/Manifest"}
                upload: {type: string}
                replace: {type: boolean}
                fromSavepoint: {type: boolean, description: Starts from the upload's savepoint}
                fresh: {type: boolean}
                dropState: {type: array, items: {type: string}}
                acceptLoss: {type: boolean}
                dropMisfits: {type: boolean}
                refuseKeyedState: {type: boolean}
                settle: {type: number, description: Seconds}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: Show a topology
      security: [{token: []}, {readToken: []}]
      parameters:
        - name: disk
          in: query
          description: Also measure its files
          schema: {type: boolean}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Drain and remove a topology, and set its state aside
      parameters:
        - name: timeout
          in: query
          description: Seconds, or a time such as 500ms
          schema: {type: string}
        - name: keepState
          in: query
          description: For the next submit of that name
          schema: {type: boolean}
        - name: purge
          in: query
          description: Delete its log and data
          schema: {type: boolean}
      responses:
        "200":
          description: What stays of it
          content:
            application/json:
              schema:
                type: object
                properties:
                  name: {type: string}
                  repeats: {type: [string, "null"]}
                  setAside: {$ref: "#/components/schemas/TrashEntry"}
                  setAsideByChange: {$ref: "#/components/schemas/TrashEntry"}
                  unwrittenBytes: {type: integer}
                  stateDir: {type: [string, "null"]}
                  dataDir: {type: [string, "null"]}
                  logDir: {type: [string, "null"]}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/logs:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: Read its log
      security: [{token: []}, {readToken: []}]
      parameters:
        - name: follow
          in: query
          description: Until it has finished, failed or been killed
          schema: {type: boolean}
        - name: tail
          in: query
          description: Start with that many of the wanted lines
          schema: {type: integer}
        - name: since
          in: query
          description: Such as 10m or 2026-01-02T03:04:05Z
          schema: {type: string}
        - name: level
          in: query
          description: The least of debug, info, warn and error
          schema: {type: string}
        - name: component
          in: query
          description: An id, ID:TASK, stdout, stderr or bulkhead
          schema: {type: string}
      responses:
        "200":
          description: Lines
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/log-level:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Change what it logs, for a while
      parameters:
        - name: level
          in: query
          required: true
          description: One of debug, info, warn, error and default
          schema: {type: string}
        - name: for
          in: query
          description: Seconds, or a time such as 10m; an hour by default
          schema: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/tap:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: Sample tuples
      parameters:
        - name: component
          in: query
          required: true
          description: The id of a spout or bolt
          schema: {type: string}
        - name: rate
          in: query
          description: At most that many a second, from 1 to 1000; 10 by default
          schema: {type: integer}
        - name: count
          in: query
          description: End after that many
          schema: {type: integer}
      responses:
        "200":
          description: One on each line
          content:
            application/x-ndjson:
              schema:
                type: object
                properties:
                  component: {type: string}
                  task: {type: integer}
                  direction: {enum: [in, out]}
                  stream: {type: string}
                  fields: {type: array, items: {type: string}}
                  values: {type: array}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/libraries:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: List what it has mapped
      security: [{token: []}, {readToken: []}]
      responses:
        "200":
          description: Its libraries
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    namespace: {type: string}
                    name: {type: string}
                    path: {type: string}
                    source: {enum: [bundle, glibc, excluded, node]}
                    version: {type: [string, "null"], description: From its file's name}
                    symbolVersion: {type: [string, "null"], description: The newest that it defines}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/metrics:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: Read the last 15 minutes of its components, with a sample every 3 seconds
      security: [{token: []}, {readToken: []}]
      parameters:
        - {name: component, in: query, description: Only that one, schema: {type: string}}
      responses:
        "200":
          description: Those that have run in that time
          content:
            application/json:
              schema:
                type: object
                properties:
                  now: {type: integer, description: In milliseconds since 1970}
                  components:
                    type: array
                    items:
                      type: object
                      properties:
                        id: {type: string}
                        times: {type: array, items: {type: integer}}
                        executed: {$ref: "#/components/schemas/Series"}
                        emitted: {$ref: "#/components/schemas/Series"}
                        failed: {$ref: "#/components/schemas/Series"}
                        busy: {$ref: "#/components/schemas/Series"}
                        queue: {$ref: "#/components/schemas/Series"}
                        callSeconds: {$ref: "#/components/schemas/Series"}
                        pending: {$ref: "#/components/schemas/Series"}
                        stateBytes: {$ref: "#/components/schemas/Series"}
                        watermarkLagSeconds: {$ref: "#/components/schemas/Series"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/versions:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: List its versions, with their definitions and files
      security: [{token: []}, {readToken: []}]
      parameters:
        - name: last
          in: query
          description: Only that many
          schema: {type: integer}
      responses:
        "200":
          description: The newest first
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    version: {type: string}
                    time: {type: string}
                    cause: {type: string}
                    current: {type: boolean}
                    undone: {type: boolean}
                    definition:
                      type: [object, "null"]
                      description: >
                        Without secrets. For a read-only token each value under config, env and
                        command is {"$withheld": N}, with equal numbers for equal values.
                    files:
                      type: array
                      items:
                        type: object
                        properties:
                          path: {type: string}
                          size: {type: integer}
                          sha256: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/rerun:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Run an iteration of a pipeline again
      parameters:
        - {name: pipeline, in: query, required: true, schema: {type: string}}
        - {name: iteration, in: query, required: true, schema: {type: integer}}
      responses:
        "200":
          description: It will run
          content:
            application/json:
              schema:
                type: object
                properties:
                  name: {type: string}
                  pipeline: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/runs:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: List the iterations of its pipelines
      security: [{token: []}, {readToken: []}]
      parameters:
        - name: last
          in: query
          description: For each pipeline; 10 by default
          schema: {type: integer}
      responses:
        "200":
          description: The iterations
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    pipeline: {type: string}
                    iteration: {type: integer}
                    status: {type: string}
                    scheduled: {type: [string, "null"]}
                    started: {type: [string, "null"]}
                    ended: {type: [string, "null"]}
                    tasks:
                      type: array
                      items:
                        type: object
                        properties:
                          id: {type: string}
                          status: {type: string}
                          attempts: {type: integer}
                          started: {type: [string, "null"]}
                          ended: {type: [string, "null"]}
                          reason: {type: [string, "null"]}
                          outputs: {type: [object, "null"]}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/trigger:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Fire a pipeline
      parameters:
        - name: pipeline
          in: query
          required: true
          description: Its id
          schema: {type: string}
      responses:
        "200":
          description: It will fire
          content:
            application/json:
              schema:
                type: object
                properties:
                  name: {type: string}
                  pipeline: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/backfills:
    parameters:
      - {$ref: "#/components/parameters/name"}
    get:
      summary: List the last ten backfills of each pipeline
      security: [{token: []}, {readToken: []}]
      parameters:
        - {name: pipeline, in: query, description: Only of this one, schema: {type: string}}
      responses:
        "200":
          description: The newest first
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Backfill"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Run a pipeline for each firing of a past period
      parameters:
        - {name: pipeline, in: query, required: true, description: Its id, schema: {type: string}}
        - name: from
          in: query
          required: true
          description: A date or an ISO 8601 time, by default in the pipeline's time zone
          schema: {type: string}
        - name: to
          in: query
          required: true
          description: The last date or time, which is included
          schema: {type: string}
        - name: skipSucceeded
          in: query
          description: Leave out the firings whose run has succeeded
          schema: {type: boolean}
        - name: dryRun
          in: query
          description: Only list the firings
          schema: {type: boolean}
      responses:
        "200":
          description: The backfill, which is on disk by now, or the firings of a dry run
          content:
            application/json:
              schema:
                anyOf:
                  - {$ref: "#/components/schemas/Backfill"}
                  - type: object
                    properties:
                      pipeline: {type: string}
                      firings:
                        type: array
                        items:
                          type: object
                          properties:
                            scheduled: {type: string}
                            local: {type: string, description: The same time in the pipeline's zone}
                            iteration: {type: [integer, "null"], description: The one on record}
                            status:
                              type: [string, "null"]
                              description: That iteration's, or "unknown" before the history begins
                            skipped: {type: boolean}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Cancel the firings of a backfill that have not started
      parameters:
        - {name: pipeline, in: query, required: true, description: Its id, schema: {type: string}}
      responses:
        "200":
          description: The backfill, whose current run goes on
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Backfill"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/history:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: List its versions
      security: [{token: []}, {readToken: []}]
      responses:
        "200":
          description: The newest first
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    version: {type: string}
                    time: {type: string}
                    cause: {type: string}
                    current: {type: boolean}
                    undone: {type: boolean}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/activate:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Have its spouts and pipelines go on
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/deactivate:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Pause its spouts and pipelines
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/restart:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Start it again in a new worker
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                active: {type: boolean}
                fresh: {type: boolean}
                dropState: {type: array, items: {type: string}}
                acceptLoss: {type: boolean}
                dropMisfits: {type: boolean}
                refuseKeyedState: {type: boolean}
                settle: {type: number, description: Seconds}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/rollback:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Go back to an earlier version
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                to: {type: string}
                withState: {type: boolean, description: Goes back to the state that it left}
                undo: {type: boolean, description: Marks the version that it replaces as undone}
                fresh: {type: boolean}
                dropState: {type: array, items: {type: string}}
                acceptLoss: {type: boolean}
                dropMisfits: {type: boolean}
                refuseKeyedState: {type: boolean}
                settle: {type: number, description: Seconds}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/rebalance:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Change numbers of tasks
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [parallelism]
              properties:
                parallelism: {type: object, additionalProperties: {type: integer}}
                fresh: {type: boolean}
                dropState: {type: array, items: {type: string}}
                acceptLoss: {type: boolean}
                dropMisfits: {type: boolean}
                refuseKeyedState: {type: boolean}
                settle: {type: number, description: Seconds}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/skip:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Get past a record
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [spout, position]
              properties:
                spout: {type: string}
                position: {type: string}
                cancel: {type: boolean}
                fresh: {type: boolean}
                dropState: {type: array, items: {type: string}}
                acceptLoss: {type: boolean}
                dropMisfits: {type: boolean}
                refuseKeyedState: {type: boolean}
                settle: {type: number, description: Seconds}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/seek:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Have a Kafka spout read from another place
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [spout, to]
              properties:
                spout: {type: string}
                to: {type: string, description: "earliest, latest or a time"}
                id:
                  type: integer
                  minimum: 1
                  description: Nodes that get the same one move each partition only once
                fresh: {type: boolean}
                dropState: {type: array, items: {type: string}}
                acceptLoss: {type: boolean}
                dropMisfits: {type: boolean}
                refuseKeyedState: {type: boolean}
                settle: {type: number, description: Seconds}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/dead-letters:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: List the records that it has given up
      parameters:
        - name: after
          in: query
          description: The id of the last one that has been read
          schema: {type: integer}
      responses:
        "200":
          description: The next few, oldest first. The list is empty at the end
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    id: {type: integer}
                    time: {type: string}
                    component: {type: string}
                    task: {type: integer}
                    position: {type: [string, "null"]}
                    stream: {type: [string, "null"]}
                    fields: {type: [array, "null"], items: {type: string}}
                    values: {type: [array, "null"]}
                    failedIn: {type: [string, "null"]}
                    error: {type: string}
                    replaying: {type: boolean}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete its dead letters
      responses:
        "200":
          description: How many there were
          content:
            application/json:
              schema:
                type: object
                properties:
                  name: {type: string}
                  cleared: {type: integer}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/dead-letters/replay:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Have its dead letters emitted again, and restart it if it has finished
      responses:
        "200":
          description: How many will be replayed
          content:
            application/json:
              schema:
                type: object
                properties:
                  name: {type: string}
                  replaying: {type: integer}
                  state: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/savepoint:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: Take a savepoint
      parameters:
        - name: trash
          in: query
          description: The id of an entry of the trash, to be read in place of the current state
          schema: {type: integer}
        - name: timeout
          in: query
          description: Seconds for a running topology to take its checkpoint
          schema: {type: number, default: 300}
      responses:
        "200":
          description: The savepoint's file
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/state:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      summary: List a component's states, or read one key
      parameters:
        - {name: component, in: query, required: true, schema: {type: string}}
        - {name: key, in: query, description: JSON, schema: {type: string}}
        - name: trash
          in: query
          description: The id of an entry of the trash, to be read in place of the current state
          schema: {type: integer}
        - name: timeout
          in: query
          description: Seconds for a running topology to take its checkpoint
          schema: {type: number, default: 300}
      responses:
        "200":
          description: Each state with its size, or what each task has for the key in each state
          content:
            application/json:
              schema:
                type: object
                properties:
                  component: {type: string}
                  checkpoint: {type: integer}
                  key: {}
                  states:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        kind: {enum: [task, keyed, table, map, timers]}
                        type: {type: string}
                        keyFields: {type: array, items: {type: string}}
                        tasks: {type: integer}
                        count: {type: integer}
                        bytes: {type: integer}
                        task: {type: integer}
                        value: {}
                        expires: {type: integer}
                        entries:
                          type: array
                          items: {type: object, properties: {key: {}, value: {}}}
                        omitted: {type: integer}
        default: {$ref: "#/components/responses/Error"}
  /v1/topologies/{name}/cancel:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Undo the change whose version is starting or settling
      responses:
        "200":
          description: It is being undone, and its own request fails
          content:
            application/json:
              schema:
                type: object
                properties:
                  name: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/trash:
    get:
      summary: List the state that was set aside
      security: [{token: []}, {readToken: []}]
      responses:
        "200":
          description: The newest first
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/TrashEntry"}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete all of it for good
      responses:
        "200": {$ref: "#/components/responses/Emptied"}
        default: {$ref: "#/components/responses/Error"}
  /v1/trash/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    delete:
      summary: Delete one topology's entries for good
      responses:
        "200": {$ref: "#/components/responses/Emptied"}
        default: {$ref: "#/components/responses/Error"}
  /v1/trash/{name}/restore:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      summary: Run an entry's state, with the version that wrote it
      description: >
        If the entry has no version and there is no such topology, the state is kept for the next
        submit, and the answer has only name, stateDir, setAside and repeats.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                id: {type: integer, description: By default the newest}
                undo: {type: boolean, description: Marks the version that it replaces as undone}
                acceptLoss: {type: boolean}
                settle: {type: number, description: Seconds}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/uploads:
    post:
      summary: Open an upload
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [manifest]
              properties:
                manifest: {$ref: "#/components/schemas/Manifest"}
      responses:
        "200":
          description: The digests of the files that the daemon lacks
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: {type: string}
                  missing: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/uploads/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    put:
      summary: Send files, each as its digest, a newline and its bytes
      requestBody:
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: It is done
          content:
            application/json:
              schema:
                type: object
                properties:
                  status: {const: ok}
        default: {$ref: "#/components/responses/Error"}
  /v1/uploads/{id}/savepoint:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    put:
      summary: Send a savepoint, for the submit that follows
      requestBody:
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: It has arrived. The submit checks it
          content:
            application/json:
              schema:
                type: object
                properties:
                  status: {const: ok}
        default: {$ref: "#/components/responses/Error"}
  /v1/repository:
    get:
      summary: List the stored files
      security: [{token: []}, {readToken: []}]
      responses:
        "200":
          description: The files
          content:
            application/json:
              schema:
                type: object
                properties:
                  location: {type: string}
                  bytes: {type: integer}
                  files:
                    type: array
                    items:
                      type: object
                      properties:
                        size: {type: integer}
                        sha256: {type: string}
                        names: {type: array, items: {type: string}}
                        topologies: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/repository/verify:
    post:
      summary: Check every file, and heal from backups
      security: [{adminToken: []}]
      responses:
        "200":
          description: What was wrong
          content:
            application/json:
              schema:
                type: object
                properties:
                  files: {type: integer}
                  damaged:
                    type: array
                    items:
                      type: object
                      properties:
                        location: {type: string}
                        healed: {type: boolean}
                        sha256: {type: string}
                        names: {type: array, items: {type: string}}
                        topologies: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/repository/gc:
    post:
      summary: Delete the files that no kept version needs
      responses:
        "200":
          description: What went
          content:
            application/json:
              schema:
                type: object
                properties:
                  removedFiles: {type: integer}
                  removedBytes: {type: integer}
        default: {$ref: "#/components/responses/Error"}
  /v1/whoami:
    get:
      summary: Whose token this is, and what it may do
      security: [{token: []}, {readToken: []}]
      responses:
        "200":
          description: The caller
          content:
            application/json:
              schema:
                type: object
                properties:
                  token: {type: string, description: Its name}
                  tenant: {type: [string, "null"], description: Null for the administrator}
                  readOnly: {type: boolean}
                  expires: {type: [string, "null"], description: Of a short-lived token}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens:
    get:
      summary: List the tokens of tenants
      security: [{adminToken: []}]
      responses:
        "200":
          description: Their names and rights
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Token"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create a token for a tenant
      security: [{adminToken: []}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [name, tenant]
              properties:
                name: {type: string}
                tenant: {type: string}
                readOnly: {type: boolean}
      responses:
        "200": {$ref: "#/components/responses/Token"}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    delete:
      summary: Revoke a token
      security: [{adminToken: []}]
      responses:
        "200": {$ref: "#/components/responses/Token"}
        default: {$ref: "#/components/responses/Error"}
  /v1/audit:
    get:
      summary: Read the audit log
      parameters:
        - name: last
          in: query
          description: How many entries; by default 100
          schema: {type: integer}
      responses:
        "200":
          description: The entries that the caller may see, the oldest first
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    time: {type: string}
                    token: {type: [string, "null"], description: Null without a valid one}
                    tenant: {type: [string, "null"]}
                    origin: {type: string}
                    request: {type: string}
                    subject: {type: [string, "null"], description: A topology or a token}
                    status: {type: integer}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The administrator's or a tenant's}
    readToken: {type: http, scheme: bearer, description: A read-only one of either}
    adminToken: {type: http, scheme: bearer, description: The administrator's alone}
  parameters:
    name: {name: name, in: path, required: true, schema: {type: string}}
  responses:
    Status:
      description: The topology's status
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Status"}
    Token:
      description: The token's entry
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Token"}
    Emptied:
      description: What has been deleted
      content:
        application/json:
          schema:
            type: object
            properties:
              removedEntries: {type: integer}
              removedBytes: {type: integer}
    Error:
      description: A refusal or a failure
      content:
        application/json:
          schema:
            type: object
            required: [error, code, facts]
            properties:
              error: {type: string}
              code: {type: string}
              facts: {type: object, additionalProperties: {type: string}}
  schemas:
    TrashEntry:
      type: [object, "null"]
      properties:
        id: {type: integer}
        name: {type: string}
        cause: {type: string}
        version: {type: [string, "null"]}
        time: {type: string}
        expires: {type: string}
        bytes: {type: integer}
        hasState: {type: boolean}
    Token:
      type: object
      properties:
        name: {type: string}
        tenant: {type: string}
        readOnly: {type: boolean}
        created: {type: string}
        token: {type: string, description: Only when it is created}
    Series:
      description: A value for each time, or null. Counts are for a second, and shares are of 1.
      type: array
      items: {type: [number, "null"]}
    Manifest:
      type: object
      description: The manifest.json of a packed bundle
    Status:
      type: object
      required: [name, state, version, restarts, pid, components]
      properties:
        name: {type: string}
        tenant: {type: [string, "null"], description: Null for the administrator}
        state: {enum: [starting, active, inactive, restarting, finished, failed]}
        version: {type: string}
        changed: {type: boolean, description: Only after a request that starts a version}
        setAside: {$ref: "#/components/schemas/TrashEntry"}
        settling: {type: boolean}
        code: {type: [string, "null"], description: That of the reason}
        reason: {type: [string, "null"]}
        pid: {type: [integer, "null"]}
        restarts: {type: integer}
        started: {type: string}
        deactivated: {type: boolean}
        givenUp: {type: integer}
        deadLetters: {type: integer, description: Only with the parameter disk}
        repeats: {type: [string, "null"]}
        trouble: {type: [string, "null"]}
        confinement:
          type: [object, "null"]
          description: That of a tenant's last worker
          properties:
            enforced: {type: boolean}
            summary: {type: string}
            landlockAbi: {type: [integer, "null"]}
            seccomp: {type: boolean}
            read: {type: array, items: {type: string}}
            write: {type: array, items: {type: string}}
            unixSockets: {type: boolean}
        tenantLimits:
          type: [object, "null"]
          properties:
            topologies: {type: [integer, "null"]}
            memory: {type: [integer, "null"]}
            cpu: {type: [number, "null"]}
            disk: {type: [integer, "null"]}
            diskUsed: {type: [integer, "null"]}
            cgroup: {type: boolean}
        checkpoint:
          type: [object, "null"]
          properties:
            id: {type: integer}
            time: {type: string}
            bytes: {type: integer}
            pauseSeconds: {type: number}
        changelog:
          type: [object, "null"]
          properties:
            group: {type: string}
            topics: {type: array, items: {type: string}}
            partitionCount: {type: integer}
            partitions:
              type: array
              items:
                type: object
                properties:
                  partition: {type: integer}
                  state: {enum: [restoring, running]}
                  lag: {type: [integer, "null"]}
                  restore:
                    type: object
                    properties:
                      done: {type: integer}
                      total: {type: integer}
                  stateKeys: {type: integer}
                  stateBytes: {type: integer}
        setbacks:
          type: array
          items:
            type: object
            properties:
              spout: {type: string}
              position: {type: string}
              tries: {type: integer}
              skip: {type: boolean}
              task: {type: integer}
              since: {type: integer}
              reason: {type: string}
        worker: {type: [string, "null"]}
        alone: {type: boolean}
        crash: {$ref: "#/components/schemas/Fault"}
        stuck: {$ref: "#/components/schemas/Fault"}
        resources:
          type: [object, "null"]
          properties:
            memoryBytes: {type: integer}
            memoryLimit: {type: [integer, "null"]}
            cpuSeconds: {type: number}
            cpuLimit: {type: [number, "null"]}
            throttledSeconds: {type: number}
            cgroup: {type: boolean}
        disk:
          type: object
          properties:
            state: {type: integer}
            logs: {type: integer}
            data: {type: integer}
            bundles: {type: integer}
        logLevel:
          type: [object, "null"]
          properties:
            level: {type: string}
            until: {type: string}
        droppedLogLines: {type: integer}
        countedAt: {type: number}
        components: {type: array, items: {$ref: "#/components/schemas/Component"}}
        pipelines:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              iteration: {type: [integer, "null"]}
              status: {type: [string, "null"]}
              next: {type: [string, "null"]}
              metrics: {type: object, additionalProperties: {type: [number, "null"]}}
              gauges: {type: array, items: {type: string}}
              backfill:
                type: [object, "null"]
                description: The pipeline's last backfill
                properties:
                  id: {type: integer}
                  total: {type: integer}
                  left: {type: integer}
                  failed: {type: integer}
                  waiting: {type: [string, "null"]}
        dataDir: {type: string}
        logDir: {type: string}
    Backfill:
      type: object
      properties:
        id: {type: integer}
        pipeline: {type: string}
        status: {enum: [running, succeeded, failed, cancelled]}
        from: {type: string}
        to: {type: string}
        requested: {type: string}
        total: {type: integer, description: Its firings. The next six members count them by status}
        pending: {type: integer}
        running: {type: integer}
        succeeded: {type: integer}
        failed: {type: integer}
        skipped: {type: integer}
        cancelled: {type: integer}
        current: {anyOf: [{$ref: "#/components/schemas/Firing"}, {type: "null"}]}
        waiting: {type: [string, "null"], description: Why its next run has not started}
        failures:
          type: array
          description: The first 100 firings that have failed
          items: {$ref: "#/components/schemas/Firing"}
    Firing:
      type: object
      properties:
        scheduled: {type: string}
        iteration: {type: [integer, "null"]}
        reason: {type: [string, "null"]}
    Component:
      type: object
      properties:
        id: {type: string}
        kind: {enum: [spout, bolt]}
        className: {type: string}
        namespace: {type: string}
        parallelism: {type: integer}
        executed: {type: integer}
        emitted: {type: integer}
        acked: {type: integer}
        failed: {type: integer}
        pending: {type: integer}
        stateKeys: {type: integer}
        stateBytes: {type: integer}
        queuedBytes: {type: integer}
        queueCapacity: {type: integer}
        busySeconds: {type: number}
        latency:
          type: object
          properties:
            samples: {type: array, items: {type: integer}}
            seconds: {type: number}
        metrics: {type: object, additionalProperties: {type: [number, "null"]}}
        gauges: {type: array, items: {type: string}}
        tasks:
          description: Empty if it has only one.
          type: array
          items:
            type: object
            properties:
              executed: {type: integer}
              emitted: {type: integer}
              stateKeys: {type: integer}
              stateBytes: {type: integer}
              busySeconds: {type: number}
        watermark:
          description: Null unless the component has a part in event time.
          type: [object, "null"]
          properties:
            milliseconds: {type: [integer, "null"], description: Since 1970. Null until there is a watermark.}
            time: {type: [string, "null"], description: The same in ISO 8601.}
            state: {enum: [waiting, active, idle, finished]}
            heldBy: {type: [string, "null"], description: The source or the work that keeps it from advancing.}
    Fault:
      type: [object, "null"]
      properties:
        summary: {type: string}
        signal: {type: string}
        topology: {type: string}
        component: {type: string}
        task: {type: integer}
        call: {type: string}
        library: {type: string}
        stack: {type: array, items: {type: string}}
        output: {type: array, items: {type: string}}
        positions: {type: array, items: {type: object}}
