-- Written by released_stores.py. The test key in it is tz-8104f3b0998571406f1de8e9268beb97edeaeea4cffe5a62
PRAGMA application_id = 1415204417;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE admissions (
        username TEXT NOT NULL,
        id TEXT NOT NULL,
        gateway TEXT NOT NULL,
        made_unix_ms INTEGER NOT NULL,
        PRIMARY KEY (username, id)
      ) STRICT;
CREATE TABLE counters (
        name TEXT PRIMARY KEY,
        value INTEGER NOT NULL
      ) STRICT;
INSERT INTO "counters" VALUES('notices',1798275883912512);
INSERT INTO "counters" VALUES('user editor',1798275883949680);
INSERT INTO "counters" VALUES('lengths',1798275883950264);
CREATE TABLE keys (
        id TEXT PRIMARY KEY,
        sha256 TEXT NOT NULL,
        username TEXT NOT NULL,
        profile TEXT NOT NULL,
        created_unix_ms INTEGER NOT NULL,
        expires_unix_ms INTEGER,
        revoked_unix_ms INTEGER
      ) STRICT;
INSERT INTO "keys" VALUES('cde452d6355c','cde452d6355cae4e0ff257622c49b512e492e56efc98e53eb8d434915d74cee0','ann','editor',1798275883911,NULL,NULL);
CREATE TABLE leases (
        engine TEXT NOT NULL,
        gateway TEXT NOT NULL,
        beat INTEGER NOT NULL,
        held INTEGER NOT NULL,
        capacity INTEGER NOT NULL,
        wanted_interactive INTEGER NOT NULL,
        wanted_normal INTEGER NOT NULL,
        wanted_batch INTEGER NOT NULL,
        oldest_turn TEXT NOT NULL,
        PRIMARY KEY (engine, gateway)
      ) STRICT;
CREATE TABLE ledger (
        id TEXT PRIMARY KEY,
        arrived_unix_ms INTEGER NOT NULL,
        username TEXT NOT NULL,
        profile TEXT NOT NULL,
        path TEXT NOT NULL,
        client TEXT NOT NULL,
        trace_id TEXT NOT NULL,
        model TEXT NOT NULL,
        priority TEXT NOT NULL,
        status TEXT NOT NULL,
        error TEXT NOT NULL,
        prompt_tokens INTEGER NOT NULL,
        thinking_tokens INTEGER NOT NULL,
        answer_tokens INTEGER NOT NULL,
        resumed_tokens INTEGER NOT NULL,
        saved_tokens INTEGER NOT NULL,
        first_grant INTEGER NOT NULL,
        ceiling INTEGER NOT NULL,
        extensions INTEGER NOT NULL,
        thinking_reason TEXT NOT NULL,
        thought_end TEXT NOT NULL,
        waited_ms INTEGER NOT NULL,
        first_token_ms INTEGER,
        took_ms INTEGER NOT NULL,
        legs TEXT NOT NULL,
        intent TEXT NOT NULL,
        withheld_tools TEXT NOT NULL,
        redactions INTEGER NOT NULL,
        internal TEXT NOT NULL,
        decisions TEXT NOT NULL
      ) STRICT;
INSERT INTO "ledger" VALUES('01a2b198638c5ff48b566880',1798275883917,'editor','editor','/v1/chat/completions','other','','m','normal','ok','',2,14,5,0,0,8000,32000,0,'the profile''s budget, since the user has no history yet','natural',0,27,28,'[{"engine":"gpu","end":"finished","tokens":19,"start_ms":26,"took_ms":2}]','{"task":"chat","web":false,"by":"rules"}','[]',0,'[]','[{"about":"task","choice":"chat","reason":"read by the rules"},{"about":"model","choice":"m","reason":"the client asked for it"},{"about":"priority","choice":"normal","reason":"the profile''s"},{"about":"thinking","choice":"8000 tokens at first, 32000 at most, shown","reason":"the profile''s budget, since the user has no history yet"}]');
INSERT INTO "ledger" VALUES('01a2b19863a94943007db0b3',1798275883945,'editor','editor','/v1/chat/completions','other','','m','normal','failed','shutting_down',4,1,0,0,0,4019,32000,0,'learned from 1 of the user''s thoughts, 0 of this shape (lookup, short prompt, no tools, new message)','unfinished',0,1,2,'[{"engine":"gpu","end":"failed","tokens":1,"start_ms":0,"took_ms":2}]','{"task":"lookup","web":false,"by":"rules"}','[]',0,'[]','[{"about":"task","choice":"lookup","reason":"read by the rules"},{"about":"model","choice":"m","reason":"the client asked for it"},{"about":"priority","choice":"normal","reason":"the profile''s"},{"about":"thinking","choice":"4019 tokens at first, 32000 at most, shown","reason":"learned from 1 of the user''s thoughts, 0 of this shape (lookup, short prompt, no tools, new message)"}]');
CREATE TABLE lengths (
        upstream TEXT NOT NULL,
        username TEXT NOT NULL,
        shape TEXT NOT NULL,
        histogram TEXT NOT NULL,
        revision INTEGER NOT NULL,
        PRIMARY KEY (upstream, username, shape)
      ) STRICT;
INSERT INTO "lengths" VALUES('tiny','','','{"count":2,"correction":0,"ended":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.999653,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"reached":[1.99965,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0.999653,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}',1798275883950264);
INSERT INTO "lengths" VALUES('tiny','editor','','{"count":2,"correction":-0.0004999999999999999,"ended":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.993092,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"reached":[1.99309,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0.993092,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}',1798275883950264);
INSERT INTO "lengths" VALUES('tiny','editor','chat, short prompt, no tools, new message','{"count":1,"correction":0,"ended":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"reached":[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}',1798275883950264);
INSERT INTO "lengths" VALUES('tiny','editor','lookup, short prompt, no tools, new message','{"count":1,"correction":0,"ended":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"reached":[1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}',1798275883950264);
CREATE TABLE memories (
        username TEXT NOT NULL,
        name TEXT NOT NULL,
        text TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        expires_unix_ms INTEGER NOT NULL,
        revision INTEGER NOT NULL,
        PRIMARY KEY (username, name)
      ) STRICT;
INSERT INTO "memories" VALUES('editor','answer:79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96:18a016223fd080ee8100a8f53cf7702fbe1ebe26fc43cdc73a2b094c9e5de961','An old thought',14,1798362283944,1798275883949680);
INSERT INTO "memories" VALUES('editor','history:79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96:','[{"role":"user","content":"Hello"},{"role":"assistant","content":"Kyoto"}]',0,1798362283944,1798275883949680);
INSERT INTO "memories" VALUES('editor','latest:79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96:','An old thought',14,1798362283944,1798275883949680);
INSERT INTO "memories" VALUES('editor','latest:79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','An old thought',14,1798362283944,1798275883949680);
CREATE TABLE notices (
        id INTEGER PRIMARY KEY,
        made_unix_ms INTEGER NOT NULL,
        kind TEXT NOT NULL,
        username TEXT NOT NULL,
        key_id TEXT NOT NULL,
        source TEXT NOT NULL
      ) STRICT;
INSERT INTO "notices" VALUES(1798275883912512,1798275883911,'key_created','ann','cde452d6355c','command line');
CREATE TABLE secrets (
        name TEXT PRIMARY KEY,
        value TEXT NOT NULL
      ) STRICT;
INSERT INTO "secrets" VALUES('cache_salt','478c2b46b32806dcac6e9bf053081f2351cb1c6b44ca94d27774dbf80100f1cd');
CREATE TABLE texts (
        id TEXT PRIMARY KEY,
        username TEXT NOT NULL,
        request TEXT NOT NULL,
        thought TEXT NOT NULL,
        answer TEXT NOT NULL
      ) STRICT;
INSERT INTO "texts" VALUES('01a2b198638c5ff48b566880','editor','{"model": "m", "messages": [{"role": "user", "content": "Hello"}]}','An old thought','Kyoto');
INSERT INTO "texts" VALUES('01a2b19863a94943007db0b3','editor','{"model": "m", "messages": [{"role": "user", "content": "A long question"}]}','Half','');
CREATE TABLE thought_totals (
        span_ms INTEGER NOT NULL,
        start_unix_ms INTEGER NOT NULL,
        username TEXT NOT NULL,
        bin INTEGER NOT NULL,
        reached_ceiling INTEGER NOT NULL,
        thoughts INTEGER NOT NULL,
        PRIMARY KEY (span_ms, start_unix_ms, username, bin, reached_ceiling)
      ) STRICT, WITHOUT ROWID;
INSERT INTO "thought_totals" VALUES(60000,1798275840000,'editor',0,0,1);
INSERT INTO "thought_totals" VALUES(60000,1798275840000,'editor',6,0,1);
INSERT INTO "thought_totals" VALUES(3600000,1798275600000,'editor',0,0,1);
INSERT INTO "thought_totals" VALUES(3600000,1798275600000,'editor',6,0,1);
INSERT INTO "thought_totals" VALUES(86400000,1798243200000,'editor',0,0,1);
INSERT INTO "thought_totals" VALUES(86400000,1798243200000,'editor',6,0,1);
CREATE TABLE totals (
        span_ms INTEGER NOT NULL,
        start_unix_ms INTEGER NOT NULL,
        username TEXT NOT NULL,
        profile TEXT NOT NULL,
        model TEXT NOT NULL,
        client TEXT NOT NULL,
        status TEXT NOT NULL,
        error TEXT NOT NULL,
        thought_end TEXT NOT NULL,
        requests INTEGER NOT NULL,
        prompt_tokens INTEGER NOT NULL,
        thinking_tokens INTEGER NOT NULL,
        answer_tokens INTEGER NOT NULL,
        resumes INTEGER NOT NULL,
        saved_tokens INTEGER NOT NULL,
        waited_ms INTEGER NOT NULL,
        max_waited_ms INTEGER NOT NULL,
        max_took_ms INTEGER NOT NULL,
        first_id TEXT NOT NULL,
        last_id TEXT NOT NULL,
        PRIMARY KEY (span_ms, start_unix_ms, username, profile, model, client, status, error,
                     thought_end)
      ) STRICT, WITHOUT ROWID;
INSERT INTO "totals" VALUES(60000,1798275840000,'editor','editor','m','other','failed','shutting_down','unfinished',1,4,1,0,0,0,0,0,2,'01a2b19863a94943007db0b3','01a2b19863a94943007db0b3');
INSERT INTO "totals" VALUES(60000,1798275840000,'editor','editor','m','other','ok','','natural',1,2,14,5,0,0,0,0,28,'01a2b198638c5ff48b566880','01a2b198638c5ff48b566880');
INSERT INTO "totals" VALUES(3600000,1798275600000,'editor','editor','m','other','failed','shutting_down','unfinished',1,4,1,0,0,0,0,0,2,'01a2b19863a94943007db0b3','01a2b19863a94943007db0b3');
INSERT INTO "totals" VALUES(3600000,1798275600000,'editor','editor','m','other','ok','','natural',1,2,14,5,0,0,0,0,28,'01a2b198638c5ff48b566880','01a2b198638c5ff48b566880');
INSERT INTO "totals" VALUES(86400000,1798243200000,'editor','editor','m','other','failed','shutting_down','unfinished',1,4,1,0,0,0,0,0,2,'01a2b19863a94943007db0b3','01a2b19863a94943007db0b3');
INSERT INTO "totals" VALUES(86400000,1798243200000,'editor','editor','m','other','ok','','natural',1,2,14,5,0,0,0,0,28,'01a2b198638c5ff48b566880','01a2b198638c5ff48b566880');
CREATE TABLE transcripts (
        username TEXT NOT NULL,
        name TEXT NOT NULL,
        transcript TEXT NOT NULL,
        expires_unix_ms INTEGER NOT NULL,
        PRIMARY KEY (username, name)
      ) STRICT;
INSERT INTO "transcripts" VALUES('editor','968cdf45b86febf3204fb7bfad822549e9184ceabfb69b18dfe1848b23a14d0ae3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855','{"thought":"Half","answer":"","calls":[],"thought_tokens":1,"answer_tokens":0,"markup_tokens":0,"logprobs":[],"answering":false,"thought_end":"none","shortenings":0,"redo":false,"correction":"","model":"m","prompt_tokens":null}',1798277683948);
CREATE TABLE usage (
        username TEXT NOT NULL,
        unix_day INTEGER NOT NULL,
        gateway TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        PRIMARY KEY (username, unix_day, gateway)
      ) STRICT;
INSERT INTO "usage" VALUES('editor',20813,'0cc7e03b6676',26);
CREATE INDEX ledger_by_trace ON ledger (trace_id) WHERE trace_id != '';
CREATE INDEX memories_by_revision ON memories (username, revision);
CREATE INDEX memories_by_expiry ON memories (expires_unix_ms);
COMMIT;
