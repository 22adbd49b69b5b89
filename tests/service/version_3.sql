-- A database of schema version 3. Never regenerate it.
BEGIN TRANSACTION;
CREATE TABLE bank_owners (
	owner TEXT NOT NULL, 
	version TEXT NOT NULL, 
	stored_at BIGINT NOT NULL, 
	is_served BOOLEAN NOT NULL, byte_count INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (owner, version), 
	FOREIGN KEY(version) REFERENCES banks (version)
);
INSERT INTO "bank_owners" VALUES('course:cb50a76f7eefec32bcce186bdcee7941eb8b2fd75f4db54ca3a10041b42a7300','97a4a6a4b19d6ce6',1799317517682179804,1,514);
CREATE TABLE banks (
	version TEXT NOT NULL, 
	name TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	stored BIGINT NOT NULL, 
	toml TEXT NOT NULL, is_shared BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "banks" VALUES('96aafe04ad166906','fractions','71c117ddd10e527c01567441c5bfe436',1799317517590791810,'format = 1
model = "keyed"
name = "fractions"

[[hypotheses]]
id = "multiplies"

[[hypotheses]]
id = "keeps-larger"

[[hypotheses]]
id = "adds-across"

[[items]]
id = "q2"
text = "What is \\(\\frac{1}{2} + \\frac{1}{3}\\)?"
options = [
  { id = "a", text = "\\(\\frac{1}{6}\\)", keys = ["multiplies"] },
  { id = "b", text = "\\(\\frac{2}{3}\\)", keys = ["keeps-larger"] },
  { id = "c", text = "\\(\\frac{5}{6}\\)", correct = true },
  { id = "d", text = "\\(\\frac{2}{5}\\)", keys = ["adds-across"] },
]
topic = "Small"

[[items]]
id = "q3"
text = "What is \\(\\frac{1}{3} + \\frac{1}{4}\\)?"
options = [
  { id = "a", text = "\\(\\frac{2}{4}\\)", keys = ["keeps-larger"] },
  { id = "b", text = "\\(\\frac{7}{12}\\)", correct = true },
  { id = "c", text = "\\(\\frac{2}{7}\\)", keys = ["adds-across"] },
  { id = "d", text = "\\(\\frac{1}{12}\\)", keys = ["multiplies"] },
]
topic = "Small"

[[items]]
id = "q4"
text = "What is \\(\\frac{1}{4} + \\frac{1}{5}\\)?"
options = [
  { id = "a", text = "\\(\\frac{9}{20}\\)", correct = true },
  { id = "b", text = "\\(\\frac{2}{9}\\)", keys = ["adds-across"] },
  { id = "c", text = "\\(\\frac{1}{20}\\)", keys = ["multiplies"] },
  { id = "d", text = "\\(\\frac{2}{5}\\)", keys = ["keeps-larger"] },
]
topic = "Small"
',1);
INSERT INTO "banks" VALUES('97a4a6a4b19d6ce6','uploaded','ff9d06cf88a191018fbf38d9823ae26c',1799317517675339297,'format = 1
model = "keyed"
name = "uploaded"

[[hypotheses]]
id = "doubles"

[[items]]
id = "q0"
text = "doubles 0"
options = [
  { id = "a", text = "1", correct = true },
  { id = "b", text = "2", keys = ["doubles"] },
]

[[items]]
id = "q1"
text = "doubles 1"
options = [
  { id = "a", text = "1", correct = true },
  { id = "b", text = "2", keys = ["doubles"] },
]

[[items]]
id = "q2"
text = "doubles 2"
options = [
  { id = "a", text = "1", correct = true },
  { id = "b", text = "2", keys = ["doubles"] },
]
',0);
CREATE TABLE changes (
	session INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	made BIGINT NOT NULL, 
	events TEXT NOT NULL, is_final BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (session, number), 
	FOREIGN KEY(session) REFERENCES sessions (serial) ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "changes" VALUES(1,0,1799317517741801723,'[{"event":"issued","item":"q2","why":"most informative","worth":0.568782174451975}]',0);
INSERT INTO "changes" VALUES(1,1,1799317517828310178,'[{"event":"answered","item":"q2","answer":"b"},{"event":"issued","item":"q3","why":"most informative","worth":0.25232530701290234}]',0);
INSERT INTO "changes" VALUES(2,0,1799317517863359891,'[{"event":"issued","item":"q0","why":"most informative","worth":0.2547667754087166}]',0);
INSERT INTO "changes" VALUES(2,1,1799317517882183518,'[{"event":"answered","item":"q0","answer":"b"},{"event":"issued","item":"q1","why":"most informative","worth":0.05929344151001026}]',0);
INSERT INTO "changes" VALUES(3,0,1799317517903451137,'[{"event":"issued","item":"q0","why":"most informative","worth":0.2547667754087166}]',0);
INSERT INTO "changes" VALUES(3,1,1799317517917518786,'[{"event":"answered","item":"q0","answer":"b"},{"event":"issued","item":"q1","why":"most informative","worth":0.05929344151001026}]',0);
INSERT INTO "changes" VALUES(4,0,1799317518052952743,'[{"event":"issued","item":"q0","why":"most informative","worth":0.2547667754087166}]',0);
INSERT INTO "changes" VALUES(5,0,1799317518170857971,'[{"event":"issued","item":"q2","why":"most informative","worth":0.568782174451975}]',0);
INSERT INTO "changes" VALUES(5,1,1799317518208845763,'[{"event":"answered","item":"q2","answer":"d"},{"event":"issued","item":"q3","why":"most informative","worth":0.25232530701290257}]',0);
INSERT INTO "changes" VALUES(5,2,1799317518240899528,'[{"event":"answered","item":"q3","answer":"c"},{"event":"issued","item":"q4","why":"most informative","worth":0.07133381394641802}]',0);
INSERT INTO "changes" VALUES(5,3,1799317518273166362,'[{"event":"answered","item":"q4","answer":"b"}]',1);
CREATE TABLE classes (
	id TEXT NOT NULL, 
	code TEXT NOT NULL, 
	title TEXT NOT NULL, 
	bank TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	open BOOLEAN NOT NULL, 
	made BIGINT NOT NULL, owner TEXT DEFAULT 'administrator' NOT NULL, shows_results BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (code)
);
INSERT INTO "classes" VALUES('ec88f2d701538ee3d9a745a4','KT4RXB9RBMEX','Class A','uploaded','',1,1799317517694113672,'course:cb50a76f7eefec32bcce186bdcee7941eb8b2fd75f4db54ca3a10041b42a7300',1);
INSERT INTO "classes" VALUES('6ed5cb62d3d6019bc8a9d7a1','Q2GHFGUQACQN','uploaded','uploaded','',0,1799317518023470549,'course:cb50a76f7eefec32bcce186bdcee7941eb8b2fd75f4db54ca3a10041b42a7300',0);
CREATE TABLE diagnose_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT diagnose_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "diagnose_schema" VALUES('3');
CREATE TABLE keys (
	owner TEXT NOT NULL, 
	name TEXT NOT NULL, 
	digest TEXT, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (owner), 
	UNIQUE (name), 
	UNIQUE (digest)
);
INSERT INTO "keys" VALUES('course:cb50a76f7eefec32bcce186bdcee7941eb8b2fd75f4db54ca3a10041b42a7300','Room 4','6c6b177aa866d480761bf6ee407fea470ba2d99f73770b9981b67a83786c85c8',1799317517634539432);
INSERT INTO "keys" VALUES('cde68662d16f9d2cec31507e','Room 5',NULL,1799317517972088461);
CREATE TABLE logins (
	digest TEXT NOT NULL, 
	expires BIGINT NOT NULL, owner TEXT DEFAULT 'administrator' NOT NULL, key_digest TEXT, 
	PRIMARY KEY (digest)
);
INSERT INTO "logins" VALUES('dc3e5cae5bac4eed89a2f72edc50afbdd5516390c5c5db08c7aff70298f42fb6',1799346317666512666,'course:cb50a76f7eefec32bcce186bdcee7941eb8b2fd75f4db54ca3a10041b42a7300','7056228571e5a649d3ab0fe78ea159c64434080f44320335db23162725719d3f');
CREATE TABLE lti_activities (
	id TEXT NOT NULL, 
	class_id TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(class_id) REFERENCES classes (id) ON DELETE CASCADE
);
INSERT INTO "lti_activities" VALUES('51b4090ba5eaec3fb4b66af0e9ae50fbe0cf21f3666e9349f9da084f9ee2616b','6ed5cb62d3d6019bc8a9d7a1');
CREATE TABLE lti_attempts (
	session_serial INTEGER NOT NULL, 
	platform_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	line_item_url TEXT, 
	finished_at BIGINT, 
	send_at BIGINT, 
	send_count INTEGER NOT NULL, 
	send_error TEXT, 
	PRIMARY KEY (session_serial), 
	FOREIGN KEY(session_serial) REFERENCES sessions (serial) ON DELETE CASCADE
);
INSERT INTO "lti_attempts" VALUES(4,'ce5a548a28082903ffbe3c8b','same-in-every-course',NULL,NULL,NULL,0,NULL);
CREATE TABLE lti_launches (
	nonce TEXT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	instructor_grant TEXT, 
	PRIMARY KEY (nonce)
);
INSERT INTO "lti_launches" VALUES('ae1385a82ce83819e3d9d8edcac474620253e921a6b1af65c54457df288c9c22',1799321117939625729,'{"platform_id":"ce5a548a28082903ffbe3c8b","deployment_id":"a","owner_id":"course:cb50a76f7eefec32bcce186bdcee7941eb8b2fd75f4db54ca3a10041b42a7300","is_instructor":true,"class_id":"ec88f2d701538ee3d9a745a4","settings":{"deep_link_return_url":"https://testserver","accept_types":["ltiResourceLink"],"data":null}}');
INSERT INTO "lti_launches" VALUES('8d1b531cf53ec0af28430e12766c386b998b7d08c111699869cd1d4f38da51d7',1799324718014665058,NULL);
CREATE TABLE lti_platforms (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	issuer TEXT NOT NULL, 
	client_id TEXT NOT NULL, 
	deployment_ids TEXT NOT NULL, 
	authorization_url TEXT NOT NULL, 
	token_url TEXT NOT NULL, 
	key_set_url TEXT NOT NULL, 
	other_origins TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "lti_platforms" VALUES('ce5a548a28082903ffbe3c8b','a','https://testserver','a','a','https://testserver','https://testserver','https://testserver','');
CREATE TABLE sessions (
	serial INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	token TEXT NOT NULL, 
	version TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	examinee TEXT, 
	class_id TEXT, 
	began BIGINT NOT NULL, 
	opening TEXT NOT NULL, owner TEXT DEFAULT 'administrator' NOT NULL, request_key TEXT, resume_digest TEXT, metadata TEXT, 
	UNIQUE (id), 
	FOREIGN KEY(version) REFERENCES banks (version), 
	FOREIGN KEY(class_id) REFERENCES classes (id)
);
INSERT INTO "sessions" VALUES(1,'99ca1b2178e8dac53f26336c','245ae8c17df1eb885855106688d42cabc68c747f72424adda6abf4c86a9893aa','96aafe04ad166906','','Pupil 01',NULL,1799317517741801723,'{"format":"diagnose-session","version":2,"bank":"fractions","fingerprint":"71c117ddd10e527c01567441c5bfe436","policy":{"scorer":"Bayes()","selector":"Information(aim=''profile'')","stop":"Conclusive(level=0.95) | MaxItems(items=60)"},"seed":253156983348459,"examinee":0,"prior":null,"finished":false,"events":[]}','course:cb50a76f7eefec32bcce186bdcee7941eb8b2fd75f4db54ca3a10041b42a7300',NULL,NULL,NULL);
INSERT INTO "sessions" VALUES(2,'525ed10d67a8fd8a2d03153c','7066894456c8365a9fa1e90a1e65b056bc8bbac9d32ae5dd1b92d43e124cc596','97a4a6a4b19d6ce6','','Pupil 01',NULL,1799317517863359891,'{"format":"diagnose-session","version":2,"bank":"uploaded","fingerprint":"ff9d06cf88a191018fbf38d9823ae26c","policy":{"scorer":"Bayes()","selector":"Information(aim=''profile'')","stop":"Conclusive(level=0.95) | MaxItems(items=60)"},"seed":33588940567832,"examinee":0,"prior":null,"finished":false,"events":[]}','course:cb50a76f7eefec32bcce186bdcee7941eb8b2fd75f4db54ca3a10041b42a7300',NULL,NULL,NULL);
INSERT INTO "sessions" VALUES(3,'31c4fb1c82501ff5a4c20b46','a885ca6d73557e9271e06714bf4cd92e0cd51601373704d4c261f7eda4770238','97a4a6a4b19d6ce6','','Pupil 01','ec88f2d701538ee3d9a745a4',1799317517903451137,'{"format":"diagnose-session","version":2,"bank":"uploaded","fingerprint":"ff9d06cf88a191018fbf38d9823ae26c","policy":{"scorer":"Bayes()","selector":"Information(aim=''profile'')","stop":"Conclusive(level=0.95) | MaxItems(items=60)"},"seed":222716153838889,"examinee":0,"prior":null,"finished":false,"events":[]}','course:cb50a76f7eefec32bcce186bdcee7941eb8b2fd75f4db54ca3a10041b42a7300',NULL,'105db63d8d1a6e103bf1e2c577563c8750c59604e64c08a0',NULL);
INSERT INTO "sessions" VALUES(4,'cfebb64cda31e0d3e20f688b','fd79528cc8586ec68b4c0bc2d8b4803dd4fa51970d10fed5ff39b700cdb8c97f','97a4a6a4b19d6ce6','','same-in-every-course','6ed5cb62d3d6019bc8a9d7a1',1799317518052952743,'{"format":"diagnose-session","version":2,"bank":"uploaded","fingerprint":"ff9d06cf88a191018fbf38d9823ae26c","policy":{"scorer":"Bayes()","selector":"Information(aim=''profile'')","stop":"Conclusive(level=0.95) | MaxItems(items=60)"},"seed":241373376949014,"examinee":0,"prior":null,"finished":false,"events":[]}','course:cb50a76f7eefec32bcce186bdcee7941eb8b2fd75f4db54ca3a10041b42a7300','6554489ee72f8b0da23cf562c95e3119a84d7193755ea736',NULL,NULL);
INSERT INTO "sessions" VALUES(5,'4e8243a7c99fca0b68b179a6','46698bf9143536f6bbd1b47d7ea5d253323deb9d7166685f9fe4b1f6e0809099','96aafe04ad166906','','S01',NULL,1799317518170857971,'{"format":"diagnose-session","version":2,"bank":"fractions","fingerprint":"71c117ddd10e527c01567441c5bfe436","policy":{"scorer":"Bayes()","selector":"Information(aim=''profile'')","stop":"Conclusive(level=0.95) | MaxItems(items=60)"},"seed":66806055887025,"examinee":0,"prior":null,"finished":false,"events":[]}','administrator','f3659cb6f684f400b6338e8ab08279a569f6be6dfc6179c1',NULL,'{"room": 4}');
CREATE TABLE settings (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE INDEX ix_sessions_owner ON sessions (owner, serial);
CREATE INDEX ix_sessions_examinee ON sessions (examinee, owner);
CREATE INDEX ix_sessions_class_id ON sessions (class_id, owner);
CREATE UNIQUE INDEX ix_sessions_request_key ON sessions (request_key);
CREATE INDEX ix_lti_launches_expires_at ON lti_launches (expires_at);
CREATE INDEX ix_lti_attempts_finished_at ON lti_attempts (finished_at);
CREATE INDEX ix_lti_attempts_send_at ON lti_attempts (send_at);
CREATE INDEX ix_sessions_version ON sessions (version);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sessions',5);
COMMIT;
