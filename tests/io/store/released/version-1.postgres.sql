-- Written by released_stores.py. The test key in it is tz-9c4ee900a480df5823aa701867ab3dc25bc6bb45675d6c41
CREATE TABLE public.admissions (
    username text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    gateway text NOT NULL COLLATE pg_catalog."C",
    made_unix_ms bigint NOT NULL
);
CREATE TABLE public.counters (
    name text NOT NULL COLLATE pg_catalog."C",
    value bigint NOT NULL
);
CREATE TABLE public.keys (
    id text NOT NULL COLLATE pg_catalog."C",
    sha256 text NOT NULL COLLATE pg_catalog."C",
    username text NOT NULL COLLATE pg_catalog."C",
    profile text NOT NULL COLLATE pg_catalog."C",
    created_unix_ms bigint NOT NULL,
    expires_unix_ms bigint,
    revoked_unix_ms bigint
);
CREATE TABLE public.leases (
    engine text NOT NULL COLLATE pg_catalog."C",
    gateway text NOT NULL COLLATE pg_catalog."C",
    beat bigint NOT NULL,
    held bigint NOT NULL,
    capacity bigint NOT NULL,
    wanted_interactive bigint NOT NULL,
    wanted_normal bigint NOT NULL,
    wanted_batch bigint NOT NULL,
    oldest_turn text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.ledger (
    id text NOT NULL COLLATE pg_catalog."C",
    arrived_unix_ms bigint NOT NULL,
    username text NOT NULL COLLATE pg_catalog."C",
    profile text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    client text NOT NULL COLLATE pg_catalog."C",
    trace_id text NOT NULL COLLATE pg_catalog."C",
    model text NOT NULL COLLATE pg_catalog."C",
    priority text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    error text NOT NULL COLLATE pg_catalog."C",
    prompt_tokens bigint NOT NULL,
    thinking_tokens bigint NOT NULL,
    answer_tokens bigint NOT NULL,
    resumed_tokens bigint NOT NULL,
    saved_tokens bigint NOT NULL,
    first_grant bigint NOT NULL,
    ceiling bigint NOT NULL,
    extensions bigint NOT NULL,
    thinking_reason text NOT NULL COLLATE pg_catalog."C",
    thought_end text NOT NULL COLLATE pg_catalog."C",
    waited_ms bigint NOT NULL,
    first_token_ms bigint,
    took_ms bigint NOT NULL,
    legs text NOT NULL COLLATE pg_catalog."C",
    intent text NOT NULL COLLATE pg_catalog."C",
    withheld_tools text NOT NULL COLLATE pg_catalog."C",
    redactions bigint NOT NULL,
    internal text NOT NULL COLLATE pg_catalog."C",
    decisions text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.lengths (
    upstream text NOT NULL COLLATE pg_catalog."C",
    username text NOT NULL COLLATE pg_catalog."C",
    shape text NOT NULL COLLATE pg_catalog."C",
    histogram text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL
);
CREATE TABLE public.memories (
    username text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    text text NOT NULL COLLATE pg_catalog."C",
    tokens bigint NOT NULL,
    expires_unix_ms bigint NOT NULL,
    revision bigint NOT NULL
);
CREATE TABLE public.notices (
    id bigint NOT NULL,
    made_unix_ms bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    username text NOT NULL COLLATE pg_catalog."C",
    key_id text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.secrets (
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.tazuna_schema (
    version bigint
);
CREATE TABLE public.texts (
    id text NOT NULL COLLATE pg_catalog."C",
    username text NOT NULL COLLATE pg_catalog."C",
    request text NOT NULL COLLATE pg_catalog."C",
    thought text NOT NULL COLLATE pg_catalog."C",
    answer text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.thought_totals (
    span_ms bigint NOT NULL,
    start_unix_ms bigint NOT NULL,
    username text NOT NULL COLLATE pg_catalog."C",
    bin bigint NOT NULL,
    reached_ceiling bigint NOT NULL,
    thoughts bigint NOT NULL
);
CREATE TABLE public.totals (
    span_ms bigint NOT NULL,
    start_unix_ms bigint NOT NULL,
    username text NOT NULL COLLATE pg_catalog."C",
    profile text NOT NULL COLLATE pg_catalog."C",
    model text NOT NULL COLLATE pg_catalog."C",
    client text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    error text NOT NULL COLLATE pg_catalog."C",
    thought_end text NOT NULL COLLATE pg_catalog."C",
    requests bigint NOT NULL,
    prompt_tokens bigint NOT NULL,
    thinking_tokens bigint NOT NULL,
    answer_tokens bigint NOT NULL,
    resumes bigint NOT NULL,
    saved_tokens bigint NOT NULL,
    waited_ms bigint NOT NULL,
    max_waited_ms bigint NOT NULL,
    max_took_ms bigint NOT NULL,
    first_id text NOT NULL COLLATE pg_catalog."C",
    last_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.transcripts (
    username text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    transcript text NOT NULL COLLATE pg_catalog."C",
    expires_unix_ms bigint NOT NULL
);
CREATE TABLE public.usage (
    username text NOT NULL COLLATE pg_catalog."C",
    unix_day bigint NOT NULL,
    gateway text NOT NULL COLLATE pg_catalog."C",
    tokens bigint NOT NULL
);
INSERT INTO public.counters VALUES ('notices', 1798275885423193);
INSERT INTO public.counters VALUES ('user editor', 1798275885481489);
INSERT INTO public.counters VALUES ('lengths', 1798275885502687);
INSERT INTO public.keys VALUES ('13a98bf92a27', '13a98bf92a2722cc44d5ce80fe7f753137eb4ad566283f0b4e2c08af7f31bea1', 'ann', 'editor', 1798275885417, NULL, NULL);
INSERT INTO public.ledger VALUES ('01a2b1986973d9c9dda14866', 1798275885428, 'editor', 'editor', '/v1/chat/completions', 'other', '', 'm', 'normal', 'ok', '', 2, 14, 5, 0, 0, 8000, 32000, 0, 'the profile''s budget, since the user has no history yet', 'natural', 1, 51, 55, '[{"engine":"gpu","end":"finished","tokens":19,"start_ms":50,"took_ms":2}]', '{"task":"chat","web":false,"by":"rules"}', '[]', 0, '[]', '[{"about":"task","choice":"chat","reason":"read by the rules"},{"about":"model","choice":"m","reason":"the client asked for it"},{"about":"priority","choice":"normal","reason":"the profile''s"},{"about":"thinking","choice":"8000 tokens at first, 32000 at most, shown","reason":"the profile''s budget, since the user has no history yet"}]');
INSERT INTO public.ledger VALUES ('01a2b19869acf300d230f3bf', 1798275885484, 'editor', 'editor', '/v1/chat/completions', 'other', '', 'm', 'normal', 'failed', 'shutting_down', 4, 1, 0, 0, 0, 4019, 32000, 0, 'learned from 1 of the user''s thoughts, 0 of this shape (lookup, short prompt, no tools, new message)', 'unfinished', 0, 2, 15, '[{"engine":"gpu","end":"failed","tokens":1,"start_ms":1,"took_ms":13}]', '{"task":"lookup","web":false,"by":"rules"}', '[]', 0, '[]', '[{"about":"task","choice":"lookup","reason":"read by the rules"},{"about":"model","choice":"m","reason":"the client asked for it"},{"about":"priority","choice":"normal","reason":"the profile''s"},{"about":"thinking","choice":"4019 tokens at first, 32000 at most, shown","reason":"learned from 1 of the user''s thoughts, 0 of this shape (lookup, short prompt, no tools, new message)"}]');
INSERT INTO public.lengths VALUES ('tiny', '', '', '{"count":2,"correction":0,"ended":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.999653,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"reached":[1.99965,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}', 1798275885502687);
INSERT INTO public.lengths VALUES ('tiny', 'editor', '', '{"count":2,"correction":-0.0004999999999999999,"ended":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.993092,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"reached":[1.99309,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}', 1798275885502687);
INSERT INTO public.lengths VALUES ('tiny', 'editor', 'chat, short prompt, no tools, new message', '{"count":1,"correction":0,"ended":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"reached":[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}', 1798275885502687);
INSERT INTO public.lengths VALUES ('tiny', 'editor', 'lookup, short prompt, no tools, new message', '{"count":1,"correction":0,"ended":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"reached":[1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}', 1798275885502687);
INSERT INTO public.memories VALUES ('editor', 'answer:79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96:18a016223fd080ee8100a8f53cf7702fbe1ebe26fc43cdc73a2b094c9e5de961', 'An old thought', 14, 1798362285481, 1798275885481489);
INSERT INTO public.memories VALUES ('editor', 'history:79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96:', '[{"role":"user","content":"Hello"},{"role":"assistant","content":"Kyoto"}]', 0, 1798362285481, 1798275885481489);
INSERT INTO public.memories VALUES ('editor', 'latest:79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96:', 'An old thought', 14, 1798362285481, 1798275885481489);
INSERT INTO public.memories VALUES ('editor', 'latest:79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', 'An old thought', 14, 1798362285481, 1798275885481489);
INSERT INTO public.notices VALUES (1798275885423193, 1798275885417, 'key_created', 'ann', '13a98bf92a27', 'command line');
INSERT INTO public.secrets VALUES ('cache_salt', 'b35754e470378014820463cea7b27afc922d80c28c34217cd7b537b961fc8c52');
INSERT INTO public.tazuna_schema VALUES (1);
INSERT INTO public.texts VALUES ('01a2b1986973d9c9dda14866', 'editor', '{"model": "m", "messages": [{"role": "user", "content": "Hello"}]}', 'An old thought', 'Kyoto');
INSERT INTO public.texts VALUES ('01a2b19869acf300d230f3bf', 'editor', '{"model": "m", "messages": [{"role": "user", "content": "A long question"}]}', 'Half', '');
INSERT INTO public.thought_totals VALUES (60000, 1798275840000, 'editor', 0, 0, 1);
INSERT INTO public.thought_totals VALUES (60000, 1798275840000, 'editor', 6, 0, 1);
INSERT INTO public.thought_totals VALUES (3600000, 1798275600000, 'editor', 0, 0, 1);
INSERT INTO public.thought_totals VALUES (3600000, 1798275600000, 'editor', 6, 0, 1);
INSERT INTO public.thought_totals VALUES (86400000, 1798243200000, 'editor', 0, 0, 1);
INSERT INTO public.thought_totals VALUES (86400000, 1798243200000, 'editor', 6, 0, 1);
INSERT INTO public.totals VALUES (60000, 1798275840000, 'editor', 'editor', 'm', 'other', 'ok', '', 'natural', 1, 2, 14, 5, 0, 0, 1, 1, 55, '01a2b1986973d9c9dda14866', '01a2b1986973d9c9dda14866');
INSERT INTO public.totals VALUES (60000, 1798275840000, 'editor', 'editor', 'm', 'other', 'failed', 'shutting_down', 'unfinished', 1, 4, 1, 0, 0, 0, 0, 0, 15, '01a2b19869acf300d230f3bf', '01a2b19869acf300d230f3bf');
INSERT INTO public.totals VALUES (3600000, 1798275600000, 'editor', 'editor', 'm', 'other', 'ok', '', 'natural', 1, 2, 14, 5, 0, 0, 1, 1, 55, '01a2b1986973d9c9dda14866', '01a2b1986973d9c9dda14866');
INSERT INTO public.totals VALUES (3600000, 1798275600000, 'editor', 'editor', 'm', 'other', 'failed', 'shutting_down', 'unfinished', 1, 4, 1, 0, 0, 0, 0, 0, 15, '01a2b19869acf300d230f3bf', '01a2b19869acf300d230f3bf');
INSERT INTO public.totals VALUES (86400000, 1798243200000, 'editor', 'editor', 'm', 'other', 'ok', '', 'natural', 1, 2, 14, 5, 0, 0, 1, 1, 55, '01a2b1986973d9c9dda14866', '01a2b1986973d9c9dda14866');
INSERT INTO public.totals VALUES (86400000, 1798243200000, 'editor', 'editor', 'm', 'other', 'failed', 'shutting_down', 'unfinished', 1, 4, 1, 0, 0, 0, 0, 0, 15, '01a2b19869acf300d230f3bf', '01a2b19869acf300d230f3bf');
INSERT INTO public.transcripts VALUES ('editor', '968cdf45b86febf3204fb7bfad822549e9184ceabfb69b18dfe1848b23a14d0ae3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', '{"thought":"Half","answer":"","calls":[],"thought_tokens":1,"answer_tokens":0,"markup_tokens":0,"logprobs":[],"answering":false,"thought_end":"none","shortenings":0,"redo":false,"correction":"","model":"m","prompt_tokens":null}', 1798277685497);
INSERT INTO public.usage VALUES ('editor', 20813, '21582efac44b', 26);
ALTER TABLE ONLY public.admissions
    ADD CONSTRAINT admissions_pkey PRIMARY KEY (username, id);
ALTER TABLE ONLY public.counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (engine, gateway);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.lengths
    ADD CONSTRAINT lengths_pkey PRIMARY KEY (upstream, username, shape);
ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_pkey PRIMARY KEY (username, name);
ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.texts
    ADD CONSTRAINT texts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.thought_totals
    ADD CONSTRAINT thought_totals_pkey PRIMARY KEY (span_ms, start_unix_ms, username, bin, reached_ceiling);
ALTER TABLE ONLY public.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (span_ms, start_unix_ms, username, profile, model, client, status, error, thought_end);
ALTER TABLE ONLY public.transcripts
    ADD CONSTRAINT transcripts_pkey PRIMARY KEY (username, name);
ALTER TABLE ONLY public.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (username, unix_day, gateway);
CREATE INDEX ledger_by_trace ON public.ledger USING btree (trace_id) WHERE (trace_id <> ''::text);
CREATE INDEX memories_by_expiry ON public.memories USING btree (expires_unix_ms);
CREATE INDEX memories_by_revision ON public.memories USING btree (username, revision);
