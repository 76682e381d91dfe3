--
-- PostgreSQL database dump
--

\restrict 8Nf3Jjys8q69NdRf9AgmtE7euogapXc1FRfiaYwP8SRhoSoJPDC8GClMgNvTrMb

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: pg_trgm; Type: EXTENSION; Schema: -; Owner: -
--

CREATE EXTENSION IF NOT EXISTS pg_trgm WITH SCHEMA public;


--
-- Name: EXTENSION pg_trgm; Type: COMMENT; Schema: -; Owner: -
--

COMMENT ON EXTENSION pg_trgm IS 'text similarity measurement and index searching based on trigrams';


--
-- Name: note_change_in_diagnoses(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.note_change_in_diagnoses() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$ BEGIN INSERT INTO run_changes (experiment_id) SELECT NEW.experiment_id;  RETURN NULL; END $$;


--
-- Name: note_change_in_events(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.note_change_in_events() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$ BEGIN INSERT INTO run_changes (experiment_id) SELECT experiment_id FROM pods WHERE uid = NEW.object_uid UNION ALL SELECT experiment_id FROM owners WHERE uid = NEW.object_uid;  RETURN NULL; END $$;


--
-- Name: note_change_in_experiments(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.note_change_in_experiments() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$ BEGIN INSERT INTO run_changes (experiment_id) SELECT NEW.id;  RETURN NULL; END $$;


--
-- Name: note_change_in_logs(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.note_change_in_logs() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$ BEGIN INSERT INTO run_changes (experiment_id) SELECT experiment_id FROM pods WHERE uid = NEW.pod_uid;  RETURN NULL; END $$;


--
-- Name: note_change_in_owners(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.note_change_in_owners() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$ BEGIN INSERT INTO run_changes (experiment_id) SELECT NEW.experiment_id;  RETURN NULL; END $$;


--
-- Name: note_change_in_pods(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.note_change_in_pods() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$ BEGIN INSERT INTO run_changes (experiment_id) SELECT NEW.experiment_id;  RETURN NULL; END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: archive; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.archive (
    id text NOT NULL,
    paired boolean NOT NULL,
    retention_turn bigint,
    storage text,
    heartbeat_at bigint DEFAULT '0'::bigint NOT NULL,
    adoption text,
    rebuild text
);


--
-- Name: archiver_version; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.archiver_version (
    version_num character varying(32) NOT NULL
);


--
-- Name: block_filters; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.block_filters (
    log_id bigint NOT NULL,
    "position" bigint NOT NULL,
    bits bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY public.block_filters ALTER COLUMN bits SET STORAGE EXTERNAL;


--
-- Name: blocks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.blocks (
    log_id bigint NOT NULL,
    "position" bigint NOT NULL,
    size integer NOT NULL,
    lines_before bigint NOT NULL,
    line_count integer NOT NULL,
    min_stamp bigint NOT NULL,
    max_stamp bigint NOT NULL,
    object_id bigint,
    "offset" bigint,
    length integer NOT NULL,
    data bytea
);


--
-- Name: clusters; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.clusters (
    id integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    watched_at bigint,
    unwatched_for bigint DEFAULT '0'::bigint NOT NULL,
    given_up boolean DEFAULT false NOT NULL
);


--
-- Name: diagnoses; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.diagnoses (
    experiment_id bigint NOT NULL,
    rules text NOT NULL,
    inputs text,
    tries integer NOT NULL,
    stored_at bigint NOT NULL,
    summary text,
    content json
);


--
-- Name: events; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.events (
    uid text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    namespace text NOT NULL COLLATE pg_catalog."C",
    object_uid text NOT NULL COLLATE pg_catalog."C",
    object_kind text NOT NULL,
    object_name text NOT NULL,
    field_path text,
    type text NOT NULL,
    reason text NOT NULL,
    message text NOT NULL,
    reporter text,
    count bigint NOT NULL,
    first_at bigint NOT NULL,
    last_at bigint NOT NULL,
    first_version bigint NOT NULL,
    cluster_id integer DEFAULT 1 NOT NULL
);


--
-- Name: experiments; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.experiments (
    id bigint NOT NULL,
    namespace text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    run integer NOT NULL,
    platform text NOT NULL,
    phase text NOT NULL,
    completeness text,
    pinned boolean NOT NULL,
    pod_count integer NOT NULL,
    created_at bigint NOT NULL,
    finished_at bigint,
    cluster_id integer DEFAULT 1 NOT NULL,
    superseded boolean DEFAULT false NOT NULL,
    given_up_at bigint,
    reason text,
    "user" text COLLATE pg_catalog."C",
    user_label text,
    labels json DEFAULT '{}'::json NOT NULL,
    known_as text,
    diagnose_at bigint DEFAULT '0'::bigint,
    cause text COLLATE pg_catalog."C",
    fault_node text COLLATE pg_catalog."C",
    culprit_node text COLLATE pg_catalog."C",
    stalled_since bigint,
    stalled_mark bigint
);


--
-- Name: experiments_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.experiments_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: experiments_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.experiments_id_seq OWNED BY public.experiments.id;


--
-- Name: logs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.logs (
    id bigint NOT NULL,
    pod_uid text NOT NULL COLLATE pg_catalog."C",
    container text NOT NULL COLLATE pg_catalog."C",
    attempt integer NOT NULL,
    container_id text,
    started_at bigint,
    finished_at bigint,
    exit_code bigint,
    reason text,
    message text,
    source text NOT NULL,
    size bigint NOT NULL,
    lines bigint NOT NULL,
    completeness text NOT NULL,
    gaps json NOT NULL,
    cursor json NOT NULL,
    worker text COLLATE pg_catalog."C",
    epoch integer NOT NULL,
    created_at bigint NOT NULL,
    sealed_size bigint NOT NULL,
    seal_at bigint,
    seal_lease bigint,
    given_up boolean DEFAULT false NOT NULL,
    stored_bytes bigint,
    loose_blocks integer DEFAULT 0 NOT NULL,
    to_compact boolean DEFAULT false NOT NULL
);


--
-- Name: logs_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.logs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: logs_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.logs_id_seq OWNED BY public.logs.id;


--
-- Name: notices; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.notices (
    id text NOT NULL COLLATE pg_catalog."C",
    experiment_id bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    occasion bigint NOT NULL,
    created_at bigint NOT NULL,
    send_at bigint,
    tries integer NOT NULL,
    body json
);


--
-- Name: objects; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.objects (
    id bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL,
    length bigint NOT NULL,
    expires_at bigint,
    filter_at bigint DEFAULT '0'::bigint
);


--
-- Name: objects_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.objects_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: objects_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.objects_id_seq OWNED BY public.objects.id;


--
-- Name: owners; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.owners (
    experiment_id bigint NOT NULL,
    uid text NOT NULL COLLATE pg_catalog."C",
    api_version text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    phase text,
    gone_at bigint,
    manifest json,
    reason text
);


--
-- Name: pod_labels; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.pod_labels (
    pod_uid text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C",
    experiment_id bigint NOT NULL
);


--
-- Name: pods; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.pods (
    uid text NOT NULL COLLATE pg_catalog."C",
    experiment_id bigint NOT NULL,
    namespace text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    owner_uid text COLLATE pg_catalog."C",
    alias text COLLATE pg_catalog."C",
    role text,
    index integer,
    rank integer,
    main_container text NOT NULL,
    containers json NOT NULL,
    node text COLLATE pg_catalog."C",
    phase text NOT NULL,
    reason text,
    ended_by_deletion boolean NOT NULL,
    disrupted boolean NOT NULL,
    created_at bigint NOT NULL,
    finished_at bigint,
    deletion_requested_at bigint,
    deleted_at bigint,
    history json NOT NULL,
    manifest json NOT NULL,
    top_owner_uid text COLLATE pg_catalog."C",
    workflow text,
    "user" text,
    "group" integer,
    step text,
    try_number integer,
    expendable boolean DEFAULT false NOT NULL,
    labels json,
    gpus integer DEFAULT 0 NOT NULL
);


--
-- Name: records; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.records (
    experiment_id bigint NOT NULL,
    due_at bigint,
    changes bigint DEFAULT '0'::bigint NOT NULL,
    leased_until bigint DEFAULT '0'::bigint NOT NULL,
    tries integer DEFAULT 0 NOT NULL
);


--
-- Name: removal_notes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.removal_notes (
    id bigint NOT NULL,
    content json NOT NULL
);


--
-- Name: removal_notes_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.removal_notes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: removal_notes_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.removal_notes_id_seq OWNED BY public.removal_notes.id;


--
-- Name: removed_pods; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.removed_pods (
    uid text NOT NULL COLLATE pg_catalog."C",
    namespace text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    deleted_at bigint,
    cluster_id integer DEFAULT 1 NOT NULL
);


--
-- Name: removed_runs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.removed_runs (
    name text NOT NULL COLLATE pg_catalog."C",
    namespace text NOT NULL COLLATE pg_catalog."C",
    run integer NOT NULL
);


--
-- Name: retention_turns; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.retention_turns (
    scope text NOT NULL COLLATE pg_catalog."C",
    turn bigint NOT NULL
);


--
-- Name: run_changes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.run_changes (
    id bigint NOT NULL,
    experiment_id bigint NOT NULL
);


--
-- Name: run_changes_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.run_changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: run_changes_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.run_changes_id_seq OWNED BY public.run_changes.id;


--
-- Name: signing_key; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.signing_key (
    secret text NOT NULL
);


--
-- Name: subscriptions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.subscriptions (
    scope text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    since bigint NOT NULL
);


--
-- Name: workers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.workers (
    id text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL,
    node text COLLATE pg_catalog."C",
    behind boolean NOT NULL,
    seen_at bigint NOT NULL,
    cluster_id integer DEFAULT 1 NOT NULL
);


--
-- Name: experiments id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.experiments ALTER COLUMN id SET DEFAULT nextval('public.experiments_id_seq'::regclass);


--
-- Name: logs id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.logs ALTER COLUMN id SET DEFAULT nextval('public.logs_id_seq'::regclass);


--
-- Name: objects id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.objects ALTER COLUMN id SET DEFAULT nextval('public.objects_id_seq'::regclass);


--
-- Name: removal_notes id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.removal_notes ALTER COLUMN id SET DEFAULT nextval('public.removal_notes_id_seq'::regclass);


--
-- Name: run_changes id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.run_changes ALTER COLUMN id SET DEFAULT nextval('public.run_changes_id_seq'::regclass);


--
-- Data for Name: archive; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.archive (id, paired, retention_turn, storage, heartbeat_at, adoption, rebuild) FROM stdin;
77b2177c-073f-4c71-84fd-086a6c21c985	t	\N	/recorded_______/postgres/data/objects	1798561991436491000	\N	\N
\.


--
-- Data for Name: archiver_version; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.archiver_version (version_num) FROM stdin;
0009
\.


--
-- Data for Name: block_filters; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.block_filters (log_id, "position", bits) FROM stdin;
1	0	\\x15006200038000a00000
2	0	\\x82800440c235290009000480a0282088508060240011000160160003408c1000500c01221044000900000a101321c120020c08001000110100400020082200500003000083000010200020000041540000880000
2	625970	\\x82800440c235290009000480a0282088508060240011000160160003408c1000500c01221044000900000a101321c120020c08001000110100400020082200500003000083000010200020000041540000880000
2	754970	\\x82800440c235290009000480a0282088508060240011000160160003408c1000500c01221044000900000a101321c120020c08001000110100400020082200500003000083000010200020000041540000880000
2	1356970	\\x82800440c235290009000480a0282088508060240011000160160003408c1000500c01221044000900000a101321c120020c08001000110100400020082200500003000083000010200020000041540000880000
2	1657970	\\x4201080a80404080008040001001000000201422001160190008002111824801000010010000a006220c000090200001080da2a000620000000500000080212041c04440080108006100210090020803120a100048020200224c25030060440202850082810894610180010002a0080804022220089000420c304402000118008a22908004044080a020000180604401908d2c8200000213200440044000000c48200a010002000082800884800004110004002006c0000000010ba8500020000024580082042400240040000a318028048001504070800040020141090c03028083008010010200
2	2728308	\\xff
2	4008128	\\xff
4	0	\\xaa400021400120000d401500
3	0	\\xaa400021400120000d401500
5	0	\\x00c0a21100020084048002090e60420000094010400b0200024041380044800010408500020040005804a10004a80c08
7	0	\\x41040505103a00004000c8188800018c02c300000013108042002c84004a0010180808000801180201090002500041000280100010488404
\.


--
-- Data for Name: blocks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.blocks (log_id, "position", size, lines_before, line_count, min_stamp, max_stamp, object_id, "offset", length, data) FROM stdin;
1	0	8	0	1	1798561991757618968	1798561991757618968	1	0	71	\N
2	0	625970	0	14790	1798561991760583718	1798561991894572867	2	0	473	\N
2	625970	129000	14790	3000	1798561991894572867	1798561991914198121	2	473	239	\N
2	754970	602000	17790	14000	1798561991914198121	1798561992023886194	2	712	475	\N
2	1356970	301000	31790	7000	1798561992023886194	1798561992048612426	2	1187	329	\N
2	1657970	1070338	38790	1214	1798561992005512732	1798561992058557271	2	1516	432	\N
2	2728308	1279820	40004	0	1798561992058557271	1798561992058557271	2	1948	210	\N
2	4008128	131953	40004	1	1798561992058557271	1798561992068053505	2	2158	190	\N
4	0	10	0	1	1798561993766911685	1798561993766911685	4	0	73	\N
3	0	10	0	1	1798561993185893713	1798561993185893713	3	0	73	\N
5	0	25	0	1	1798561993954983354	1798561993954983354	6	0	88	\N
7	0	39	0	2	1798561994407923341	1798561995207577352	7	0	139	\N
8	0	28	0	2	1798561999470225438	1798561999884384174	\N	\N	136	\\x5a2a4d1857000000455841520100000000000000000000000000000000001c000000020000001e68f0fc9bc6f51828b52ffd2408080000900800008f080000af0800001808000000080000000800000008000000010000ad2611939a892aba28b52ffd241ce10000696e206120796f756e6720626c6f636b0a696e20616e6f746865720a80673b5c
\.


--
-- Data for Name: clusters; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.clusters (id, name, uid, watched_at, unwatched_for, given_up) FROM stdin;
1	default	\N	\N	17467620000	f
2	east	a9823e73-aaea-4d50-9992-adf22ae1a5fa	1798562008718158000	0	f
\.


--
-- Data for Name: diagnoses; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.diagnoses (experiment_id, rules, inputs, tries, stored_at, summary, content) FROM stdin;
3	8-2e38e77b22c314a4-4f53cda18c2baa0c	0104e16cbf29bdf06cb648a76011b84f	0	1798561998832684798	The run succeeded	{"cause": "none", "summary": "The run succeeded", "culprit": null, "evidence": [], "consequences": [], "unreadable": [], "node": null, "advice": null, "warnings": []}
2	8-2e38e77b22c314a4-4f53cda18c2baa0c	2931b59ebad31ee11495dbb814979d38	0	1798562000933777624	The run succeeded	{"cause": "none", "summary": "The run succeeded", "culprit": null, "evidence": [], "consequences": [], "unreadable": [], "node": null, "advice": null, "warnings": [{"kind": "restarted", "text": "1 attempt failed on the way: loop had its container main exit with code 2", "pod": "loop", "line": null}]}
1	8-2e38e77b22c314a4-4f53cda18c2baa0c	297e674cd6cf7ed22d222d5883f2475c	0	1798562001385477059	bert-master-0 (rank 0) raised ValueError: the batch is empty	{"cause": "exception", "summary": "bert-master-0 (rank 0) raised ValueError: the batch is empty", "culprit": {"pod": "bert-master-0", "uid": "fb98091b-11bd-443f-9336-f6f5360d1435", "container": "main", "attempt": 0, "rank": 0, "process_rank": null}, "evidence": [{"kind": "log", "text": "ValueError: the batch is empty", "pod": "bert-master-0", "uid": "fb98091b-11bd-443f-9336-f6f5360d1435", "container": "main", "attempt": 0, "line": 40005, "time": 1798561992068053505}, {"kind": "status", "text": "The container main exited with code 1.", "pod": "bert-master-0", "uid": "fb98091b-11bd-443f-9336-f6f5360d1435", "container": "main", "attempt": 0, "line": null, "time": 1798561992000000000}], "consequences": [], "unreadable": [], "node": null, "advice": null, "warnings": []}
5	8-2e38e77b22c314a4-4f53cda18c2baa0c	a09da1da9848f1c095581428440d4c95	0	1798562001795113551	The run succeeded	{"cause": "none", "summary": "The run succeeded", "culprit": null, "evidence": [], "consequences": [], "unreadable": [], "node": null, "advice": null, "warnings": []}
\.


--
-- Data for Name: events; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.events (uid, version, namespace, object_uid, object_kind, object_name, field_path, type, reason, message, reporter, count, first_at, last_at, first_version, cluster_id) FROM stdin;
5dc3d630-4658-4d4b-ae74-5b8f58e74df3	103	research	fb98091b-11bd-443f-9336-f6f5360d1435	Pod	bert-master-0	\N	Normal	Scheduled	Successfully assigned research/bert-master-0 to simulated-node	default-scheduler	1	1798561991754325000	1798561991754325000	103	2
1ed08ca0-40b1-4066-9331-23fa6040aab3	105	research	fb98091b-11bd-443f-9336-f6f5360d1435	Pod	bert-master-0	spec.initContainers{fetch}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	1	1798561991000000000	1798561991000000000	105	2
898d1485-a321-41f4-83b2-410e575a64cc	106	research	fb98091b-11bd-443f-9336-f6f5360d1435	Pod	bert-master-0	spec.initContainers{fetch}	Normal	Created	Created container: fetch	kubelet	1	1798561991000000000	1798561991000000000	106	2
c804400f-b441-4638-bcdb-c8b1f70a2a96	107	research	fb98091b-11bd-443f-9336-f6f5360d1435	Pod	bert-master-0	spec.initContainers{fetch}	Normal	Started	Started container fetch	kubelet	1	1798561991000000000	1798561991000000000	107	2
56991d1a-e793-4813-83d7-5dbb1b0513dd	110	research	fb98091b-11bd-443f-9336-f6f5360d1435	Pod	bert-master-0	spec.containers{main}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	1	1798561991000000000	1798561991000000000	110	2
e90fbacf-9ff3-4932-b9b5-987fb03249d2	111	research	fb98091b-11bd-443f-9336-f6f5360d1435	Pod	bert-master-0	spec.containers{main}	Normal	Created	Created container: main	kubelet	1	1798561991000000000	1798561991000000000	111	2
48448c3d-cd49-4e74-aded-6c5c912a576f	112	research	fb98091b-11bd-443f-9336-f6f5360d1435	Pod	bert-master-0	spec.containers{main}	Normal	Started	Started container main	kubelet	1	1798561991000000000	1798561991000000000	112	2
a7674103-c0e0-4097-9418-aec671c3cc42	115	research	83ad0b2f-0ef7-4055-93ec-df75317d1efa	PyTorchJob	bert	\N	Normal	PyTorchJobFailed	PyTorchJob bert is failed	pytorchjob-controller	1	1798561992000000000	1798561992000000000	115	2
693dc225-f15d-4842-a3d4-527f5456357e	120	default	3b059cb9-4d1b-44fc-9b06-f2ce16f20af0	Pod	loop	\N	Normal	Scheduled	Successfully assigned default/loop to simulated-node	default-scheduler	1	1798561993183463000	1798561993183463000	120	2
7f623794-2080-4c3f-8eca-c90fceea91cd	127	default	3b059cb9-4d1b-44fc-9b06-f2ce16f20af0	Pod	loop	spec.containers{main}	Warning	BackOff	Back-off restarting failed container main in pod loop_default(3b059cb9-4d1b-44fc-9b06-f2ce16f20af0)	kubelet	1	1798561993000000000	1798561993000000000	127	2
fe17fee9-3bb6-4cf8-a3e5-ee413a56cb09	129	default	3b059cb9-4d1b-44fc-9b06-f2ce16f20af0	Pod	loop	spec.containers{main}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	2	1798561993000000000	1798561993000000000	122	2
313f1494-f757-422e-969b-ad51226b6dbf	130	default	3b059cb9-4d1b-44fc-9b06-f2ce16f20af0	Pod	loop	spec.containers{main}	Normal	Created	Created container: main	kubelet	2	1798561993000000000	1798561993000000000	123	2
eff8b97a-88a3-4aa1-bfea-176ab20a62fe	131	default	3b059cb9-4d1b-44fc-9b06-f2ce16f20af0	Pod	loop	spec.containers{main}	Normal	Started	Started container main	kubelet	2	1798561993000000000	1798561993000000000	124	2
4950d1fb-b643-4499-a970-b64acd39d947	136	default	ff621e48-5dff-480f-98a8-66975b9b188d	Pod	late	\N	Normal	Scheduled	Successfully assigned default/late to simulated-node	default-scheduler	1	1798561993949619000	1798561993949619000	136	2
fcba2159-6cc1-4ec4-82df-2408ffd514c8	138	default	ff621e48-5dff-480f-98a8-66975b9b188d	Pod	late	spec.containers{main}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	1	1798561993000000000	1798561993000000000	138	2
4a44a211-0b1e-4265-bdeb-42c520f7d68f	139	default	ff621e48-5dff-480f-98a8-66975b9b188d	Pod	late	spec.containers{main}	Normal	Created	Created container: main	kubelet	1	1798561993000000000	1798561993000000000	139	2
6a2a02c7-4b8b-4ed1-b627-40c78d0c1d8c	140	default	ff621e48-5dff-480f-98a8-66975b9b188d	Pod	late	spec.containers{main}	Normal	Started	Started container main	kubelet	1	1798561993000000000	1798561993000000000	140	2
9cbdeef5-7bc2-4d84-9207-c1733e68928a	153	default	77e232d7-02b4-4b98-a076-cca390880e6b	Pod	torn	\N	Normal	Scheduled	Successfully assigned default/torn to simulated-node	default-scheduler	1	1798561994405250000	1798561994405250000	153	2
a16d2a5e-2707-4eeb-8de1-23c4cc99a2f2	155	default	77e232d7-02b4-4b98-a076-cca390880e6b	Pod	torn	spec.containers{main}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	1	1798561994000000000	1798561994000000000	155	2
0b1bbbb8-0f6d-40c1-af92-0a3d407c8516	156	default	77e232d7-02b4-4b98-a076-cca390880e6b	Pod	torn	spec.containers{main}	Normal	Created	Created container: main	kubelet	1	1798561994000000000	1798561994000000000	156	2
e5a7f5f4-60a2-4318-8234-e59541ae8e07	157	default	77e232d7-02b4-4b98-a076-cca390880e6b	Pod	torn	spec.containers{main}	Normal	Started	Started container main	kubelet	1	1798561994000000000	1798561994000000000	157	2
260c1a7a-4cda-4c2d-afd1-07f8ff74901d	162	default	af60cb43-9871-48b3-ba37-17e80f5f6dab	Pod	live	\N	Normal	Scheduled	Successfully assigned default/live to apart	default-scheduler	1	1798561999468228000	1798561999468228000	162	2
7dbdd2b7-2657-457d-bd97-7b3231353da1	164	default	af60cb43-9871-48b3-ba37-17e80f5f6dab	Pod	live	spec.containers{main}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	1	1798561999000000000	1798561999000000000	164	2
3472ea19-bb53-4d49-8661-df8189e04b19	165	default	af60cb43-9871-48b3-ba37-17e80f5f6dab	Pod	live	spec.containers{main}	Normal	Created	Created container: main	kubelet	1	1798561999000000000	1798561999000000000	165	2
7677ec3a-5335-4c47-a59e-741e67fa7a6d	166	default	af60cb43-9871-48b3-ba37-17e80f5f6dab	Pod	live	spec.containers{main}	Normal	Started	Started container main	kubelet	1	1798561999000000000	1798561999000000000	166	2
\.


--
-- Data for Name: experiments; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.experiments (id, namespace, name, run, platform, phase, completeness, pinned, pod_count, created_at, finished_at, cluster_id, superseded, given_up_at, reason, "user", user_label, labels, known_as, diagnose_at, cause, fault_node, culprit_node, stalled_since, stalled_mark) FROM stdin;
2	default	loop	1	label	Succeeded	complete	f	1	1798561993000000000	1798561993000000000	2	f	\N	\N	\N	author	{"experiment-id": "loop"}	loop	\N	none	\N	\N	\N	\N
1	research	bert	1	kubeflow	Failed	complete	t	1	1798561991000000000	1798561992000000000	2	f	\N	\N	ci	author	{"author": "ci", "training.kubeflow.org/job-name": "bert", "training.kubeflow.org/replica-type": "master"}	bert	\N	exception	\N	simulated-node	\N	\N
5	default	torn	1	label	Succeeded	unverified	f	1	1798561994000000000	1798561999000000000	2	f	\N	\N	\N	author	{"experiment-id": "torn"}	torn	\N	none	\N	\N	\N	\N
6	default	live	1	label	Running	capturing	f	1	1798561999000000000	\N	2	f	\N	\N	\N	\N	{"experiment-id": "live"}	live	\N	\N	\N	\N	\N	\N
3	default	late	1	label	Succeeded	unverified	f	1	1798561993000000000	1798561993000000000	2	f	\N	\N	\N	author	{"experiment-id": "late"}	late	\N	none	\N	\N	\N	\N
\.


--
-- Data for Name: logs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.logs (id, pod_uid, container, attempt, container_id, started_at, finished_at, exit_code, reason, message, source, size, lines, completeness, gaps, cursor, worker, epoch, created_at, sealed_size, seal_at, seal_lease, given_up, stored_bytes, loose_blocks, to_compact) FROM stdin;
3	3b059cb9-4d1b-44fc-9b06-f2ce16f20af0	main	0	containerd://dcd30a1ad2056c4df599af387be936690d7050dab6e4f42ff312e30424629b35	1798561993000000000	1798561993000000000	2	Error	\N	api	10	1	complete	[]	{"file_head": 1798561993185893713, "file_size": 50, "anchor": {"stamp": 1798561993185893713, "ordinal": 1, "length": 10, "crc": 911477253}, "empty_until": null, "unwatched": 0, "open_line": null, "crc": 0, "marks": []}	4f1893b1-9a6d-4b56-bf4a-de335cf77c0d	1	1798561993265538070	10	\N	\N	f	73	1	f
1	fb98091b-11bd-443f-9336-f6f5360d1435	fetch	0	containerd://3bf0c4123e7ef9778b07564671702c2ef995534e877f764da1f4fbb4577e6d31	1798561991000000000	1798561991000000000	0	Completed	\N	api	8	1	complete	[]	{"file_head": 1798561991757618968, "file_size": 48, "anchor": {"stamp": 1798561991757618968, "ordinal": 1, "length": 8, "crc": 3049506503}, "empty_until": null, "unwatched": 0, "open_line": null, "crc": 0, "marks": []}	4f1893b1-9a6d-4b56-bf4a-de335cf77c0d	1	1798561991879159025	8	\N	\N	f	71	1	f
2	fb98091b-11bd-443f-9336-f6f5360d1435	main	0	containerd://c07e6a2985c45f106ff5b7561a4278082501d48dc2f0d911587494a31f81a93f	1798561991000000000	1798561992000000000	1	Error	\N	api	4140081	40005	complete	[]	{"file_head": 1798561991760583718, "file_size": 5750620, "anchor": {"stamp": 1798561992068053505, "ordinal": 1, "length": 31, "crc": 3945015093}, "empty_until": null, "unwatched": 0, "open_line": null, "crc": 0, "marks": []}	4f1893b1-9a6d-4b56-bf4a-de335cf77c0d	1	1798561991879159025	4140081	\N	\N	f	2348	7	f
5	ff621e48-5dff-480f-98a8-66975b9b188d	main	0	containerd://3ceeaae98f8e06b3b618012b83af06899892b7c6b859a3f7a69b0d2ffef0f61e	1798561393000000000	1798561993000000000	0	Completed	\N	api	25	1	unverified	[{"after_line": 0, "start": 1798561393000000000, "end": 1798561993954983354, "reason": "late_start", "known_loss": false}]	{"file_head": 1798561993954983354, "file_size": 65, "anchor": {"stamp": 1798561993954983354, "ordinal": 1, "length": 25, "crc": 1621016374}, "empty_until": null, "unwatched": 0, "open_line": null, "crc": 1621016374, "marks": []}	4f1893b1-9a6d-4b56-bf4a-de335cf77c0d	1	1798561994157875154	25	\N	\N	f	88	1	f
4	3b059cb9-4d1b-44fc-9b06-f2ce16f20af0	main	1	containerd://3b3243456ab3a6faecd331bba9803a3409fe90cbed911cd32c9ce3d590fb4f59	1798561993000000000	1798561993000000000	0	Completed	\N	api	10	1	complete	[]	{"file_head": 1798561993766911685, "file_size": 50, "anchor": {"stamp": 1798561993766911685, "ordinal": 1, "length": 10, "crc": 494492102}, "empty_until": null, "unwatched": 0, "open_line": null, "crc": 0, "marks": []}	4f1893b1-9a6d-4b56-bf4a-de335cf77c0d	1	1798561993794898760	10	\N	\N	f	73	1	f
8	af60cb43-9871-48b3-ba37-17e80f5f6dab	main	0	containerd://dd97b03986da13f9a5bc6b2bec24330e26ca66486b0e9dec42d59c063556237e	1798561999000000000	\N	\N	\N	\N	api	28	2	capturing	[]	{"file_head": 1798561999470225438, "file_size": 108, "anchor": {"stamp": 1798561999884384174, "ordinal": 1, "length": 11, "crc": 1923868513}, "empty_until": null, "unwatched": 0, "open_line": null, "crc": 0, "marks": []}	4f1893b1-9a6d-4b56-bf4a-de335cf77c0d	1	1798561999518912279	0	1798562599790880726	\N	f	136	2	f
7	77e232d7-02b4-4b98-a076-cca390880e6b	main	0	containerd://6c3468b8c3e8fb21a72c7ad10c07bc93d402e4c64cd6781f9cd2a0fadc8062d6	1798561994000000000	1798561999000000000	0	Completed	\N	api	39	2	unverified	[{"after_line": 1, "start": 1798561994407923341, "end": 1798561995207577352, "reason": "rotated", "known_loss": false}]	{"file_head": 1798561995207577352, "file_size": 59, "anchor": {"stamp": 1798561995207577352, "ordinal": 1, "length": 19, "crc": 2622198903}, "empty_until": null, "unwatched": 0, "open_line": null, "crc": 2622198903, "marks": [{"size": 20, "lines": 1, "crc": 0, "file_head": 1798561994407923341, "anchor": {"stamp": 1798561994407923341, "ordinal": 1, "length": 20, "crc": 592614975}}]}	4f1893b1-9a6d-4b56-bf4a-de335cf77c0d	1	1798561994477714205	39	\N	\N	f	139	2	f
\.


--
-- Data for Name: notices; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.notices (id, experiment_id, type, occasion, created_at, send_at, tries, body) FROM stdin;
msg_8c8ee0038ab857c5fce0b26f52d5254d	1	run.failed	0	1798562002422093994	\N	1	\N
msg_ad0460a380cc36da0b7167dde5bb887a	3	run.succeeded	0	1798562002466778664	\N	1	\N
msg_4261d0d664ff7c07ca5ab3f7c9103ab3	5	run.succeeded	0	1798562004446330412	\N	1	\N
msg_83c42d985c7bdd99737ef9def7055836	2	run.succeeded	0	1798562002454179692	1798562017924793002	3	{"type": "run.succeeded", "timestamp": "2026-12-29T16:33:22.453002408Z", "text": "default/loop run 1 in east succeeded: 1 attempt failed on the way: loop had its container main exit with code 2\\nhttps://logs.example.com/?experiment=loop&amp;namespace=default&amp;run=1", "url": "https://logs.example.com/?experiment=loop&namespace=default&run=1", "experiment": {"id": "loop", "namespace": "default", "cluster": "east", "run": 1, "platform": "label", "phase": "Succeeded", "reason": null, "user": null, "labels": {"experiment-id": "loop"}, "stored_bytes": 146, "completeness": "complete", "pinned": false, "pod_count": 1, "created_at": "2026-12-29T16:33:13Z", "finished_at": "2026-12-29T16:33:13Z", "cause": "none", "summary": "The run succeeded", "stalled_since": null}, "diagnosis": {"cause": "none", "summary": "The run succeeded", "culprit": null, "evidence": [], "consequences": [], "unreadable": [], "node": null, "advice": null, "warnings": [{"kind": "restarted", "text": "1 attempt failed on the way: loop had its container main exit with code 2", "pod": "loop", "line": null}]}}
\.


--
-- Data for Name: objects; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.objects (id, key, state, length, expires_at, filter_at) FROM stdin;
1	research/bert/bert-master-0_fb98091b-11bd-443f-9336-f6f5360d1435/fetch/0/0000000000000000-04e99cfb.log.zst	live	71	\N	\N
2	research/bert/bert-master-0_fb98091b-11bd-443f-9336-f6f5360d1435/main/0/0000000000000000-22f4229f.log.zst	live	2348	\N	\N
4	default/loop/loop_3b059cb9-4d1b-44fc-9b06-f2ce16f20af0/main/1/0000000000000000-7736a47e.log.zst	live	73	\N	\N
3	default/loop/loop_3b059cb9-4d1b-44fc-9b06-f2ce16f20af0/main/0/0000000000000000-d49e3b15.log.zst	live	73	\N	\N
6	default/late/late_ff621e48-5dff-480f-98a8-66975b9b188d/main/0/0000000000000000-4b675c73.log.zst	live	88	\N	\N
7	default/torn/torn_77e232d7-02b4-4b98-a076-cca390880e6b/main/0/0000000000000000-c358e0c9.log.zst	live	139	\N	\N
\.


--
-- Data for Name: owners; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.owners (experiment_id, uid, api_version, kind, name, version, phase, gone_at, manifest, reason) FROM stdin;
1	83ad0b2f-0ef7-4055-93ec-df75317d1efa	kubeflow.org/v1	PyTorchJob	bert	0	\N	\N	\N	\N
\.


--
-- Data for Name: pod_labels; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.pod_labels (pod_uid, key, value, experiment_id) FROM stdin;
fb98091b-11bd-443f-9336-f6f5360d1435	training.kubeflow.org/job-name	bert	1
fb98091b-11bd-443f-9336-f6f5360d1435	training.kubeflow.org/replica-type	master	1
fb98091b-11bd-443f-9336-f6f5360d1435	author	ci	1
3b059cb9-4d1b-44fc-9b06-f2ce16f20af0	experiment-id	loop	2
ff621e48-5dff-480f-98a8-66975b9b188d	experiment-id	late	3
77e232d7-02b4-4b98-a076-cca390880e6b	experiment-id	torn	5
af60cb43-9871-48b3-ba37-17e80f5f6dab	experiment-id	live	6
\.


--
-- Data for Name: pods; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.pods (uid, experiment_id, namespace, name, version, owner_uid, alias, role, index, rank, main_container, containers, node, phase, reason, ended_by_deletion, disrupted, created_at, finished_at, deletion_requested_at, deleted_at, history, manifest, top_owner_uid, workflow, "user", "group", step, try_number, expendable, labels, gpus) FROM stdin;
3b059cb9-4d1b-44fc-9b06-f2ce16f20af0	2	default	loop	133	\N	\N	\N	\N	\N	main	["main"]	simulated-node	Succeeded	\N	f	f	1798561993000000000	1798561993000000000	\N	\N	[{"at": 1798561993000000000, "phase": "Pending", "reason": null, "version": 0}, {"at": 1798561993000000000, "phase": "Running", "reason": null, "version": 125}, {"at": 1798561993195004136, "phase": "Running", "reason": "CrashLoopBackOff", "version": 128}, {"at": 1798561993766470849, "phase": "Running", "reason": null, "version": 132}, {"at": 1798561993766470849, "phase": "Succeeded", "reason": null, "version": 133}]	{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "loop", "namespace": "default", "labels": {"experiment-id": "loop"}, "uid": "3b059cb9-4d1b-44fc-9b06-f2ce16f20af0", "creationTimestamp": "2026-12-29T16:33:13Z", "resourceVersion": "133"}, "spec": {"containers": [{"name": "main", "image": "localhost/simulated:1", "resources": {}}], "restartPolicy": "OnFailure", "terminationGracePeriodSeconds": 30, "nodeName": "simulated-node"}, "status": {"phase": "Succeeded", "conditions": [{"type": "PodReadyToStartContainers", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:13Z"}, {"type": "Initialized", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:13Z"}, {"type": "Ready", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:13Z", "reason": "PodCompleted"}, {"type": "ContainersReady", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:13Z", "reason": "PodCompleted"}, {"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:13Z"}], "startTime": "2026-12-29T16:33:13Z", "qosClass": "BestEffort", "containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": "2026-12-29T16:33:13Z", "finishedAt": "2026-12-29T16:33:13Z", "containerID": "containerd://3b3243456ab3a6faecd331bba9803a3409fe90cbed911cd32c9ce3d590fb4f59"}}, "lastState": {"terminated": {"exitCode": 2, "reason": "Error", "startedAt": "2026-12-29T16:33:13Z", "finishedAt": "2026-12-29T16:33:13Z", "containerID": "containerd://dcd30a1ad2056c4df599af387be936690d7050dab6e4f42ff312e30424629b35"}}, "ready": false, "started": false, "restartCount": 1, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://3b3243456ab3a6faecd331bba9803a3409fe90cbed911cd32c9ce3d590fb4f59"}]}}	\N	\N	\N	\N	\N	\N	f	{"experiment-id": "loop"}	0
fb98091b-11bd-443f-9336-f6f5360d1435	1	research	bert-master-0	117	83ad0b2f-0ef7-4055-93ec-df75317d1efa	\N	master	\N	0	main	["fetch", "main"]	simulated-node	Failed	\N	f	f	1798561991000000000	1798561992000000000	1798561993000000000	1798561993184484315	[{"at": 1798561991000000000, "phase": "Pending", "reason": null, "version": 0}, {"at": 1798561991000000000, "phase": "Running", "reason": null, "version": 113}, {"at": 1798561992000000000, "phase": "Failed", "reason": null, "version": 114}]	{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bert-master-0", "namespace": "research", "labels": {"training.kubeflow.org/job-name": "bert", "training.kubeflow.org/replica-type": "master", "author": "ci"}, "ownerReferences": [{"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": "bert", "uid": "83ad0b2f-0ef7-4055-93ec-df75317d1efa", "controller": true, "blockOwnerDeletion": true}], "uid": "fb98091b-11bd-443f-9336-f6f5360d1435", "creationTimestamp": "2026-12-29T16:33:11Z", "deletionTimestamp": "2026-12-29T16:33:13Z", "deletionGracePeriodSeconds": 0, "resourceVersion": "117"}, "spec": {"initContainers": [{"name": "fetch", "image": "localhost/simulated:1", "resources": {}}], "containers": [{"name": "main", "image": "localhost/simulated:1", "resources": {"limits": {"nvidia.com/gpu": "2"}}, "env": [{"name": "RANK", "value": "0"}]}], "restartPolicy": "Never", "terminationGracePeriodSeconds": 30, "nodeName": "simulated-node"}, "status": {"phase": "Failed", "conditions": [{"type": "PodReadyToStartContainers", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:12Z"}, {"type": "Initialized", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:11Z"}, {"type": "Ready", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:12Z", "reason": "PodFailed"}, {"type": "ContainersReady", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:12Z", "reason": "PodFailed"}, {"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:11Z"}], "startTime": "2026-12-29T16:33:11Z", "qosClass": "BestEffort", "initContainerStatuses": [{"name": "fetch", "state": {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": "2026-12-29T16:33:11Z", "finishedAt": "2026-12-29T16:33:11Z", "containerID": "containerd://3bf0c4123e7ef9778b07564671702c2ef995534e877f764da1f4fbb4577e6d31"}}, "lastState": {}, "ready": true, "started": false, "restartCount": 0, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://3bf0c4123e7ef9778b07564671702c2ef995534e877f764da1f4fbb4577e6d31"}], "containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 1, "reason": "Error", "startedAt": "2026-12-29T16:33:11Z", "finishedAt": "2026-12-29T16:33:12Z", "containerID": "containerd://c07e6a2985c45f106ff5b7561a4278082501d48dc2f0d911587494a31f81a93f"}}, "lastState": {}, "ready": false, "started": false, "restartCount": 0, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://c07e6a2985c45f106ff5b7561a4278082501d48dc2f0d911587494a31f81a93f"}]}}	\N	\N	ci	\N	\N	\N	f	{"training.kubeflow.org/job-name": "bert", "training.kubeflow.org/replica-type": "master", "author": "ci"}	2
77e232d7-02b4-4b98-a076-cca390880e6b	5	default	torn	159	\N	\N	\N	\N	\N	main	["main"]	simulated-node	Succeeded	\N	f	f	1798561994000000000	1798561999000000000	\N	\N	[{"at": 1798561994000000000, "phase": "Pending", "reason": null, "version": 0}, {"at": 1798561994000000000, "phase": "Running", "reason": null, "version": 158}, {"at": 1798561999000000000, "phase": "Succeeded", "reason": null, "version": 159}]	{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "torn", "namespace": "default", "labels": {"experiment-id": "torn"}, "uid": "77e232d7-02b4-4b98-a076-cca390880e6b", "creationTimestamp": "2026-12-29T16:33:14Z", "resourceVersion": "159"}, "spec": {"containers": [{"name": "main", "image": "localhost/simulated:1", "resources": {}}], "restartPolicy": "Never", "terminationGracePeriodSeconds": 30, "nodeName": "simulated-node"}, "status": {"phase": "Succeeded", "conditions": [{"type": "PodReadyToStartContainers", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:19Z"}, {"type": "Initialized", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:14Z"}, {"type": "Ready", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:19Z", "reason": "PodCompleted"}, {"type": "ContainersReady", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:19Z", "reason": "PodCompleted"}, {"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:14Z"}], "startTime": "2026-12-29T16:33:14Z", "qosClass": "BestEffort", "containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": "2026-12-29T16:33:14Z", "finishedAt": "2026-12-29T16:33:19Z", "containerID": "containerd://6c3468b8c3e8fb21a72c7ad10c07bc93d402e4c64cd6781f9cd2a0fadc8062d6"}}, "lastState": {}, "ready": false, "started": false, "restartCount": 0, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://6c3468b8c3e8fb21a72c7ad10c07bc93d402e4c64cd6781f9cd2a0fadc8062d6"}]}}	\N	\N	\N	\N	\N	\N	f	{"experiment-id": "torn"}	0
af60cb43-9871-48b3-ba37-17e80f5f6dab	6	default	live	167	\N	\N	\N	\N	\N	main	["main"]	apart	Running	\N	f	f	1798561999000000000	\N	\N	\N	[{"at": 1798561999000000000, "phase": "Pending", "reason": null, "version": 0}, {"at": 1798561999000000000, "phase": "Running", "reason": null, "version": 167}]	{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "live", "namespace": "default", "labels": {"experiment-id": "live"}, "uid": "af60cb43-9871-48b3-ba37-17e80f5f6dab", "creationTimestamp": "2026-12-29T16:33:19Z", "resourceVersion": "167"}, "spec": {"containers": [{"name": "main", "image": "localhost/simulated:1", "resources": {}}], "restartPolicy": "Never", "terminationGracePeriodSeconds": 30, "nodeName": "apart"}, "status": {"phase": "Running", "conditions": [{"type": "PodReadyToStartContainers", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:19Z"}, {"type": "Initialized", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:19Z"}, {"type": "Ready", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:19Z"}, {"type": "ContainersReady", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:19Z"}, {"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:19Z"}], "startTime": "2026-12-29T16:33:19Z", "qosClass": "BestEffort", "containerStatuses": [{"name": "main", "state": {"running": {"startedAt": "2026-12-29T16:33:19Z"}}, "lastState": {}, "ready": true, "started": true, "restartCount": 0, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://dd97b03986da13f9a5bc6b2bec24330e26ca66486b0e9dec42d59c063556237e"}]}}	\N	\N	\N	\N	\N	\N	f	{"experiment-id": "live"}	0
ff621e48-5dff-480f-98a8-66975b9b188d	3	default	late	141	\N	\N	\N	\N	\N	main	["main"]	simulated-node	Succeeded	\N	f	f	1798561993000000000	1798561993000000000	\N	\N	[{"at": 1798561993000000000, "phase": "Pending", "reason": null, "version": 0}, {"at": 1798561993000000000, "phase": "Running", "reason": null, "version": 141}, {"at": 1798561993000000000, "phase": "Succeeded", "reason": null, "version": 141}]	{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "late", "namespace": "default", "labels": {"experiment-id": "late"}, "uid": "ff621e48-5dff-480f-98a8-66975b9b188d", "creationTimestamp": "2026-12-29T16:33:13Z", "resourceVersion": "141"}, "spec": {"containers": [{"name": "main", "image": "localhost/simulated:1", "resources": {}}], "restartPolicy": "Never", "terminationGracePeriodSeconds": 30, "nodeName": "simulated-node"}, "status": {"phase": "Succeeded", "conditions": [{"type": "PodReadyToStartContainers", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:13Z"}, {"type": "Initialized", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:13Z"}, {"type": "Ready", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:13Z", "reason": "PodCompleted"}, {"type": "ContainersReady", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:13Z", "reason": "PodCompleted"}, {"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-29T16:33:13Z"}], "startTime": "2026-12-29T16:33:13Z", "qosClass": "BestEffort", "containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": "2026-12-29T16:23:13Z", "finishedAt": "2026-12-29T16:33:13Z", "containerID": "containerd://3ceeaae98f8e06b3b618012b83af06899892b7c6b859a3f7a69b0d2ffef0f61e"}}, "lastState": {}, "ready": false, "started": false, "restartCount": 0, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://3ceeaae98f8e06b3b618012b83af06899892b7c6b859a3f7a69b0d2ffef0f61e"}]}}	\N	\N	\N	\N	\N	\N	f	{"experiment-id": "late"}	0
\.


--
-- Data for Name: records; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.records (experiment_id, due_at, changes, leased_until, tries) FROM stdin;
1	\N	3	0	0
2	\N	2	0	0
3	\N	1	0	0
5	\N	1	0	0
\.


--
-- Data for Name: removal_notes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.removal_notes (id, content) FROM stdin;
\.


--
-- Data for Name: removed_pods; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.removed_pods (uid, namespace, name, deleted_at, cluster_id) FROM stdin;
0bd30959-ad47-4cba-a9c3-08c965408da0	default	removed	\N	2
\.


--
-- Data for Name: removed_runs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.removed_runs (name, namespace, run) FROM stdin;
removed	default	1
\.


--
-- Data for Name: retention_turns; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.retention_turns (scope, turn) FROM stdin;
\.


--
-- Data for Name: run_changes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.run_changes (id, experiment_id) FROM stdin;
\.


--
-- Data for Name: signing_key; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.signing_key (secret) FROM stdin;
43148abbfb16c4b4e462259b3aa3342e4235b2c3c0dacc007914f66a1585222a
\.


--
-- Data for Name: subscriptions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.subscriptions (scope, type, since) FROM stdin;
83888e8e051f58edeee667f0270495ea65848523de69bbf2e51fcd203e80b15d	run.failed	1798561991000000000
83888e8e051f58edeee667f0270495ea65848523de69bbf2e51fcd203e80b15d	run.succeeded	1798561991000000000
\.


--
-- Data for Name: workers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.workers (id, scope, node, behind, seen_at, cluster_id) FROM stdin;
4f1893b1-9a6d-4b56-bf4a-de335cf77c0d	e61039e19d1f1dbf	\N	f	0	2
\.


--
-- Name: experiments_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.experiments_id_seq', 6, true);


--
-- Name: logs_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.logs_id_seq', 8, true);


--
-- Name: objects_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.objects_id_seq', 7, true);


--
-- Name: removal_notes_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.removal_notes_id_seq', 1, true);


--
-- Name: run_changes_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.run_changes_id_seq', 101, true);


--
-- Name: archive archive_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.archive
    ADD CONSTRAINT archive_pk PRIMARY KEY (id);


--
-- Name: archiver_version archiver_version_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.archiver_version
    ADD CONSTRAINT archiver_version_pkc PRIMARY KEY (version_num);


--
-- Name: block_filters block_filters_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.block_filters
    ADD CONSTRAINT block_filters_pk PRIMARY KEY (log_id, "position");


--
-- Name: blocks blocks_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT blocks_pk PRIMARY KEY (log_id, "position");


--
-- Name: clusters clusters_name_uq; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.clusters
    ADD CONSTRAINT clusters_name_uq UNIQUE (name);


--
-- Name: clusters clusters_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.clusters
    ADD CONSTRAINT clusters_pk PRIMARY KEY (id);


--
-- Name: clusters clusters_uid_uq; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.clusters
    ADD CONSTRAINT clusters_uid_uq UNIQUE (uid);


--
-- Name: diagnoses diagnoses_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.diagnoses
    ADD CONSTRAINT diagnoses_pk PRIMARY KEY (experiment_id);


--
-- Name: events events_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pk PRIMARY KEY (uid);


--
-- Name: experiments experiments_name_namespace_run_uq; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.experiments
    ADD CONSTRAINT experiments_name_namespace_run_uq UNIQUE (name, namespace, run);


--
-- Name: experiments experiments_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.experiments
    ADD CONSTRAINT experiments_pk PRIMARY KEY (id);


--
-- Name: logs logs_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.logs
    ADD CONSTRAINT logs_pk PRIMARY KEY (id);


--
-- Name: logs logs_pod_uid_container_attempt_uq; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.logs
    ADD CONSTRAINT logs_pod_uid_container_attempt_uq UNIQUE (pod_uid, container, attempt);


--
-- Name: notices notices_experiment_id_type_occasion_uq; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_experiment_id_type_occasion_uq UNIQUE (experiment_id, type, occasion);


--
-- Name: notices notices_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_pk PRIMARY KEY (id);


--
-- Name: objects objects_key_uq; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.objects
    ADD CONSTRAINT objects_key_uq UNIQUE (key);


--
-- Name: objects objects_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.objects
    ADD CONSTRAINT objects_pk PRIMARY KEY (id);


--
-- Name: owners owners_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.owners
    ADD CONSTRAINT owners_pk PRIMARY KEY (experiment_id, uid);


--
-- Name: pod_labels pod_labels_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pod_labels
    ADD CONSTRAINT pod_labels_pk PRIMARY KEY (pod_uid, key);


--
-- Name: pods pods_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pods
    ADD CONSTRAINT pods_pk PRIMARY KEY (uid);


--
-- Name: records records_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.records
    ADD CONSTRAINT records_pk PRIMARY KEY (experiment_id);


--
-- Name: removal_notes removal_notes_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.removal_notes
    ADD CONSTRAINT removal_notes_pk PRIMARY KEY (id);


--
-- Name: removed_pods removed_pods_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.removed_pods
    ADD CONSTRAINT removed_pods_pk PRIMARY KEY (uid);


--
-- Name: removed_runs removed_runs_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.removed_runs
    ADD CONSTRAINT removed_runs_pk PRIMARY KEY (name, namespace);


--
-- Name: retention_turns retention_turns_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.retention_turns
    ADD CONSTRAINT retention_turns_pk PRIMARY KEY (scope);


--
-- Name: run_changes run_changes_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.run_changes
    ADD CONSTRAINT run_changes_pk PRIMARY KEY (id);


--
-- Name: signing_key signing_key_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.signing_key
    ADD CONSTRAINT signing_key_pk PRIMARY KEY (secret);


--
-- Name: subscriptions subscriptions_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.subscriptions
    ADD CONSTRAINT subscriptions_pk PRIMARY KEY (scope, type);


--
-- Name: workers workers_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_pk PRIMARY KEY (id);


--
-- Name: blocks_log_id_lines_before_position_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX blocks_log_id_lines_before_position_ix ON public.blocks USING btree (log_id, lines_before, "position");


--
-- Name: blocks_object_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX blocks_object_id_ix ON public.blocks USING btree (object_id);


--
-- Name: events_object_uid_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX events_object_uid_ix ON public.events USING btree (object_uid);


--
-- Name: experiments_cause_created_at_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_cause_created_at_id_ix ON public.experiments USING btree (cause, created_at, id);


--
-- Name: experiments_cluster_id_created_at_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_cluster_id_created_at_id_ix ON public.experiments USING btree (cluster_id, created_at, id);


--
-- Name: experiments_contains_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_contains_ix ON public.experiments USING gin (COALESCE(known_as, lower(name)) public.gin_trgm_ops) WITH (fastupdate=off);


--
-- Name: experiments_created_at_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_created_at_id_ix ON public.experiments USING btree (created_at, id);


--
-- Name: experiments_culprit_node_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_culprit_node_ix ON public.experiments USING btree (culprit_node) WHERE (culprit_node IS NOT NULL);


--
-- Name: experiments_diagnose_at_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_diagnose_at_ix ON public.experiments USING btree (diagnose_at, id) WHERE (diagnose_at IS NOT NULL);


--
-- Name: experiments_fault_node_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_fault_node_ix ON public.experiments USING btree (fault_node) WHERE (fault_node IS NOT NULL);


--
-- Name: experiments_finished_at_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_finished_at_id_ix ON public.experiments USING btree (finished_at, id);


--
-- Name: experiments_namespace_created_at_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_namespace_created_at_id_ix ON public.experiments USING btree (namespace, created_at, id);


--
-- Name: experiments_phase_created_at_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_phase_created_at_id_ix ON public.experiments USING btree (phase, created_at, id);


--
-- Name: experiments_pinned_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_pinned_ix ON public.experiments USING btree (created_at, id) WHERE pinned;


--
-- Name: experiments_platform_created_at_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_platform_created_at_id_ix ON public.experiments USING btree (platform, created_at, id);


--
-- Name: experiments_stalled_since_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_stalled_since_ix ON public.experiments USING btree (stalled_since) WHERE (stalled_since IS NOT NULL);


--
-- Name: experiments_user_created_at_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_user_created_at_id_ix ON public.experiments USING btree ("user", created_at, id);


--
-- Name: logs_capturing_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX logs_capturing_ix ON public.logs USING btree (worker) WHERE (completeness = 'capturing'::text);


--
-- Name: logs_to_compact_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX logs_to_compact_ix ON public.logs USING btree (id) WHERE to_compact;


--
-- Name: logs_unsealed_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX logs_unsealed_ix ON public.logs USING btree (seal_at) WHERE (seal_at IS NOT NULL);


--
-- Name: notices_send_at_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX notices_send_at_ix ON public.notices USING btree (send_at) WHERE (send_at IS NOT NULL);


--
-- Name: objects_expiring_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX objects_expiring_ix ON public.objects USING btree (expires_at) WHERE (expires_at IS NOT NULL);


--
-- Name: objects_unfiltered_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX objects_unfiltered_ix ON public.objects USING btree (filter_at) WHERE (filter_at IS NOT NULL);


--
-- Name: owners_name_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX owners_name_ix ON public.owners USING btree (name);


--
-- Name: owners_uid_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX owners_uid_ix ON public.owners USING btree (uid);


--
-- Name: pod_labels_key_value_experiment_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pod_labels_key_value_experiment_id_ix ON public.pod_labels USING btree (key, value, experiment_id);


--
-- Name: pods_alias_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_alias_ix ON public.pods USING btree (alias);


--
-- Name: pods_deleted_at_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_deleted_at_ix ON public.pods USING btree (deleted_at);


--
-- Name: pods_experiment_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_experiment_id_ix ON public.pods USING btree (experiment_id);


--
-- Name: pods_experiment_id_owner_uid_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_experiment_id_owner_uid_ix ON public.pods USING btree (experiment_id, owner_uid);


--
-- Name: pods_experiment_id_top_owner_uid_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_experiment_id_top_owner_uid_ix ON public.pods USING btree (experiment_id, top_owner_uid);


--
-- Name: pods_first_rank_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_first_rank_ix ON public.pods USING btree (experiment_id) WHERE (rank = 0);


--
-- Name: pods_name_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_name_ix ON public.pods USING btree (name);


--
-- Name: pods_node_created_at_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_node_created_at_ix ON public.pods USING btree (node, created_at);


--
-- Name: pods_node_deleted_at_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_node_deleted_at_ix ON public.pods USING btree (node, deleted_at);


--
-- Name: pods_order_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_order_ix ON public.pods USING btree (experiment_id, COALESCE(role, ''::text) COLLATE "C", COALESCE(index, '-1'::integer), created_at, name, uid);


--
-- Name: pods_owner_uid_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_owner_uid_ix ON public.pods USING btree (owner_uid);


--
-- Name: pods_present_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_present_ix ON public.pods USING btree (experiment_id, phase, deletion_requested_at) WHERE (deleted_at IS NULL);


--
-- Name: pods_undescribed_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_undescribed_ix ON public.pods USING btree (experiment_id) WHERE (labels IS NULL);


--
-- Name: records_due_at_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX records_due_at_ix ON public.records USING btree (due_at) WHERE (due_at IS NOT NULL);


--
-- Name: removed_pods_deleted_at_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX removed_pods_deleted_at_ix ON public.removed_pods USING btree (deleted_at);


--
-- Name: workers_node_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX workers_node_ix ON public.workers USING btree (node);


--
-- Name: diagnoses diagnoses_inserted; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER diagnoses_inserted AFTER INSERT ON public.diagnoses FOR EACH ROW EXECUTE FUNCTION public.note_change_in_diagnoses();


--
-- Name: diagnoses diagnoses_updated; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER diagnoses_updated AFTER UPDATE ON public.diagnoses FOR EACH ROW EXECUTE FUNCTION public.note_change_in_diagnoses();


--
-- Name: events events_inserted; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER events_inserted AFTER INSERT ON public.events FOR EACH ROW EXECUTE FUNCTION public.note_change_in_events();


--
-- Name: events events_updated; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER events_updated AFTER UPDATE ON public.events FOR EACH ROW EXECUTE FUNCTION public.note_change_in_events();


--
-- Name: experiments experiments_inserted; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER experiments_inserted AFTER INSERT ON public.experiments FOR EACH ROW EXECUTE FUNCTION public.note_change_in_experiments();


--
-- Name: experiments experiments_updated; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER experiments_updated AFTER UPDATE OF namespace, name, run, platform, phase, completeness, pinned, pod_count, created_at, finished_at, cluster_id, superseded, given_up_at, reason, "user", user_label, labels, known_as, cause, fault_node, culprit_node ON public.experiments FOR EACH ROW WHEN ((COALESCE(new.finished_at, old.finished_at) IS NOT NULL)) EXECUTE FUNCTION public.note_change_in_experiments();


--
-- Name: logs logs_inserted; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER logs_inserted AFTER INSERT ON public.logs FOR EACH ROW EXECUTE FUNCTION public.note_change_in_logs();


--
-- Name: logs logs_updated; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER logs_updated AFTER UPDATE ON public.logs FOR EACH ROW WHEN (((new.completeness <> 'capturing'::text) OR (old.completeness <> 'capturing'::text))) EXECUTE FUNCTION public.note_change_in_logs();


--
-- Name: owners owners_inserted; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER owners_inserted AFTER INSERT ON public.owners FOR EACH ROW EXECUTE FUNCTION public.note_change_in_owners();


--
-- Name: owners owners_updated; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER owners_updated AFTER UPDATE ON public.owners FOR EACH ROW EXECUTE FUNCTION public.note_change_in_owners();


--
-- Name: pods pods_inserted; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER pods_inserted AFTER INSERT ON public.pods FOR EACH ROW EXECUTE FUNCTION public.note_change_in_pods();


--
-- Name: pods pods_updated; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER pods_updated AFTER UPDATE ON public.pods FOR EACH ROW EXECUTE FUNCTION public.note_change_in_pods();


--
-- Name: block_filters block_filters_log_id_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.block_filters
    ADD CONSTRAINT block_filters_log_id_fk FOREIGN KEY (log_id) REFERENCES public.logs(id) ON DELETE CASCADE;


--
-- Name: blocks blocks_log_id_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT blocks_log_id_fk FOREIGN KEY (log_id) REFERENCES public.logs(id);


--
-- Name: blocks blocks_object_id_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT blocks_object_id_fk FOREIGN KEY (object_id) REFERENCES public.objects(id);


--
-- Name: diagnoses diagnoses_experiment_id_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.diagnoses
    ADD CONSTRAINT diagnoses_experiment_id_fk FOREIGN KEY (experiment_id) REFERENCES public.experiments(id) ON DELETE CASCADE;


--
-- Name: logs logs_pod_uid_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.logs
    ADD CONSTRAINT logs_pod_uid_fk FOREIGN KEY (pod_uid) REFERENCES public.pods(uid);


--
-- Name: notices notices_experiment_id_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_experiment_id_fk FOREIGN KEY (experiment_id) REFERENCES public.experiments(id) ON DELETE CASCADE;


--
-- Name: owners owners_experiment_id_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.owners
    ADD CONSTRAINT owners_experiment_id_fk FOREIGN KEY (experiment_id) REFERENCES public.experiments(id);


--
-- Name: pod_labels pod_labels_pod_uid_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pod_labels
    ADD CONSTRAINT pod_labels_pod_uid_fk FOREIGN KEY (pod_uid) REFERENCES public.pods(uid) ON DELETE CASCADE;


--
-- Name: pods pods_experiment_id_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pods
    ADD CONSTRAINT pods_experiment_id_fk FOREIGN KEY (experiment_id) REFERENCES public.experiments(id);


--
-- Name: records records_experiment_id_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.records
    ADD CONSTRAINT records_experiment_id_fk FOREIGN KEY (experiment_id) REFERENCES public.experiments(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--

\unrestrict 8Nf3Jjys8q69NdRf9AgmtE7euogapXc1FRfiaYwP8SRhoSoJPDC8GClMgNvTrMb

