--
-- PostgreSQL database dump
--

\restrict ALsY8Hcn5DRn0YGV3hohPDsI6ZXkf71k470NiXVYcp9UbWoPNesRcuAf55tiW96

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

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: archive; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.archive (
    id text NOT NULL,
    paired boolean NOT NULL,
    retention_turn bigint
);


--
-- Name: archiver_version; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.archiver_version (
    version_num character varying(32) NOT NULL
);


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
    first_version bigint NOT NULL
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
    finished_at bigint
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
    seal_lease bigint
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
-- Name: objects; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.objects (
    id bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL,
    length bigint NOT NULL,
    expires_at bigint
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
    manifest json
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
    manifest json NOT NULL
);


--
-- Name: removed_pods; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.removed_pods (
    uid text NOT NULL COLLATE pg_catalog."C",
    namespace text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    deleted_at bigint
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
-- Name: signing_key; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.signing_key (
    secret text NOT NULL
);


--
-- Name: workers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.workers (
    id text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL,
    node text COLLATE pg_catalog."C",
    behind boolean NOT NULL,
    seen_at bigint NOT NULL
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
-- Data for Name: archive; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.archive (id, paired, retention_turn) FROM stdin;
600f235f-f63f-471c-9e3d-97d7461eda0c	t	\N
\.


--
-- Data for Name: archiver_version; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.archiver_version (version_num) FROM stdin;
0001
\.


--
-- Data for Name: blocks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.blocks (log_id, "position", size, lines_before, line_count, min_stamp, max_stamp, object_id, "offset", length, data) FROM stdin;
1	0	8	0	1	1798211125162952041	1798211125162952041	1	0	71	\N
2	0	625970	0	14790	1798211125168253515	1798211125285992734	2	0	461	\N
2	625970	430000	14790	10000	1798211125285992734	1798211125339581371	2	461	396	\N
2	1055970	602000	24790	14000	1798211125339581371	1798211125447044232	2	857	487	\N
2	1657970	1069606	38790	1214	1798211125402258252	1798211125454414678	2	1344	432	\N
2	2727576	511928	40004	0	1798211125454414678	1798211125454414678	2	1776	137	\N
2	3239504	900577	40004	1	1798211125454414678	1798211125462803570	2	1913	252	\N
3	0	10	0	1	1798211126414206130	1798211126414206130	3	0	73	\N
4	0	10	0	1	1798211126638216786	1798211126638216786	4	0	73	\N
5	0	25	0	1	1798211126738664323	1798211126738664323	5	0	88	\N
7	0	17	0	1	1798211127035866697	1798211127035866697	\N	\N	80	\\x5a2a4d182a00000045584152010000000000000000000000000000000000110000000100000049ae20227e87f4184764aec628b52ffd2411890000696e206120796f756e6720626c6f636b0a7f43cc03
7	17	11	1	1	1798211127129452031	1798211127129452031	\N	\N	74	\\x5a2a4d182a000000455841520100110000000000000001000000000000000b00000001000000ffadb4277e87f418f34e394028b52ffd240b590000696e20616e6f746865720ad9dfeeef
\.


--
-- Data for Name: events; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.events (uid, version, namespace, object_uid, object_kind, object_name, field_path, type, reason, message, reporter, count, first_at, last_at, first_version) FROM stdin;
5bbd4fb3-336a-4a88-9ce9-c02f50d611bd	105	research	c1386dfd-bb11-4b5a-a618-1429be298ccc	Pod	bert-master-0	spec.initContainers{fetch}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	1	1798211125000000000	1798211125000000000	105
71ba807d-9b3f-44a4-b954-276578e6b389	106	research	c1386dfd-bb11-4b5a-a618-1429be298ccc	Pod	bert-master-0	spec.initContainers{fetch}	Normal	Created	Created container: fetch	kubelet	1	1798211125000000000	1798211125000000000	106
c4daf7e9-0fc6-4579-aeab-e75614bff322	103	research	c1386dfd-bb11-4b5a-a618-1429be298ccc	Pod	bert-master-0	\N	Normal	Scheduled	Successfully assigned research/bert-master-0 to simulated-node	default-scheduler	1	1798211125157588000	1798211125157588000	103
d13a3274-61b9-461c-a011-0eb847fececb	107	research	c1386dfd-bb11-4b5a-a618-1429be298ccc	Pod	bert-master-0	spec.initContainers{fetch}	Normal	Started	Started container fetch	kubelet	1	1798211125000000000	1798211125000000000	107
1f084b4e-f51c-4783-a7d3-fa60d6fdeba6	112	research	c1386dfd-bb11-4b5a-a618-1429be298ccc	Pod	bert-master-0	spec.containers{main}	Normal	Started	Started container main	kubelet	1	1798211125000000000	1798211125000000000	112
850889db-a1d1-419a-a1ab-18958a57d3ac	111	research	c1386dfd-bb11-4b5a-a618-1429be298ccc	Pod	bert-master-0	spec.containers{main}	Normal	Created	Created container: main	kubelet	1	1798211125000000000	1798211125000000000	111
99237baa-fc34-4de8-bb79-b2f3d96d9dbd	110	research	c1386dfd-bb11-4b5a-a618-1429be298ccc	Pod	bert-master-0	spec.containers{main}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	1	1798211125000000000	1798211125000000000	110
2b077e97-e03b-40d3-971c-c482e6fd7d27	115	research	50509c60-df6f-468c-b78a-6d48503e7051	PyTorchJob	bert	\N	Normal	PyTorchJobFailed	PyTorchJob bert is failed	pytorchjob-controller	1	1798211125000000000	1798211125000000000	115
2ae01092-78f3-417e-99f9-1264f420bbea	120	default	739d2048-933d-490b-a3f8-5ddda85ddbf1	Pod	loop	\N	Normal	Scheduled	Successfully assigned default/loop to simulated-node	default-scheduler	1	1798211126410962000	1798211126410962000	120
9698d200-bd49-4e36-859e-facfd0f379f7	127	default	739d2048-933d-490b-a3f8-5ddda85ddbf1	Pod	loop	spec.containers{main}	Warning	BackOff	Back-off restarting failed container main in pod loop_default(739d2048-933d-490b-a3f8-5ddda85ddbf1)	kubelet	1	1798211126000000000	1798211126000000000	127
11a7014b-07e7-4f6c-848e-4332176128ab	131	default	739d2048-933d-490b-a3f8-5ddda85ddbf1	Pod	loop	spec.containers{main}	Normal	Started	Started container main	kubelet	2	1798211126000000000	1798211126000000000	124
b4a0611c-41b8-4b83-bc03-ef0c39d5c626	129	default	739d2048-933d-490b-a3f8-5ddda85ddbf1	Pod	loop	spec.containers{main}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	2	1798211126000000000	1798211126000000000	122
f46f6106-62ab-40ef-8fbf-e477bff75a5a	130	default	739d2048-933d-490b-a3f8-5ddda85ddbf1	Pod	loop	spec.containers{main}	Normal	Created	Created container: main	kubelet	2	1798211126000000000	1798211126000000000	123
110c48c9-4be6-4f8f-8132-1d85cada9af7	138	default	4dbb41e2-5333-467f-bc21-5ba955b91cae	Pod	late	spec.containers{main}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	1	1798211126000000000	1798211126000000000	138
1abd5e26-4411-4884-b113-2a2a9af069af	136	default	4dbb41e2-5333-467f-bc21-5ba955b91cae	Pod	late	\N	Normal	Scheduled	Successfully assigned default/late to simulated-node	default-scheduler	1	1798211126736588000	1798211126736588000	136
262d2f9c-94f3-49ee-ad7e-268c2bb83a06	140	default	4dbb41e2-5333-467f-bc21-5ba955b91cae	Pod	late	spec.containers{main}	Normal	Started	Started container main	kubelet	1	1798211126000000000	1798211126000000000	140
ebe7e14f-6504-4f99-8031-79a38a78a6eb	139	default	4dbb41e2-5333-467f-bc21-5ba955b91cae	Pod	late	spec.containers{main}	Normal	Created	Created container: main	kubelet	1	1798211126000000000	1798211126000000000	139
811d19a9-662e-44b9-aa0b-58d410237cbb	153	default	644aeb83-72fd-4234-b569-b790d50a04d0	Pod	live	\N	Normal	Scheduled	Successfully assigned default/live to simulated-node	default-scheduler	1	1798211127034416000	1798211127034416000	153
47df08d2-5658-44fc-b3b9-26f2bdad582c	155	default	644aeb83-72fd-4234-b569-b790d50a04d0	Pod	live	spec.containers{main}	Normal	Pulled	Container image "localhost/simulated:1" already present on machine	kubelet	1	1798211127000000000	1798211127000000000	155
649db784-1bcf-4ee9-8bf0-8a0f7fef7888	156	default	644aeb83-72fd-4234-b569-b790d50a04d0	Pod	live	spec.containers{main}	Normal	Created	Created container: main	kubelet	1	1798211127000000000	1798211127000000000	156
c9742e18-389e-4a8d-8b5a-b8c9b4ff4d80	157	default	644aeb83-72fd-4234-b569-b790d50a04d0	Pod	live	spec.containers{main}	Normal	Started	Started container main	kubelet	1	1798211127000000000	1798211127000000000	157
\.


--
-- Data for Name: experiments; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.experiments (id, namespace, name, run, platform, phase, completeness, pinned, pod_count, created_at, finished_at) FROM stdin;
2	default	loop	1	label	Succeeded	complete	f	1	1798211126000000000	1798211126000000000
3	default	late	1	label	Succeeded	unverified	f	1	1798211126000000000	1798211126000000000
1	research	bert	1	kubeflow	Failed	complete	t	1	1798211125000000000	1798211125000000000
5	default	live	1	label	Running	capturing	f	1	1798211127000000000	\N
\.


--
-- Data for Name: logs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.logs (id, pod_uid, container, attempt, container_id, started_at, finished_at, exit_code, reason, message, source, size, lines, completeness, gaps, cursor, worker, epoch, created_at, sealed_size, seal_at, seal_lease) FROM stdin;
7	644aeb83-72fd-4234-b569-b790d50a04d0	main	0	containerd://ae83b2b73c5aafcb6f456826a624638e8f695b838c8f1ca5ed6318b7cd8b090b	1798211127000000000	\N	\N	\N	\N	api	28	2	capturing	[]	{"file_head": 1798211127035866697, "file_size": 108, "anchor": {"stamp": 1798211127129452031, "ordinal": 1, "length": 11, "crc": 1923868513}, "empty_until": null, "unwatched": 0, "open_line": null}	f81f4174-ffe8-4848-b2b6-6f921fe4ba43	1	1798211127065059071	0	1798211727097746446	\N
1	c1386dfd-bb11-4b5a-a618-1429be298ccc	fetch	0	containerd://6acd03fdb7e9fbb8cd4f7bbc778058f31113da2d4e43980a7284a8dd489fcf76	1798211125000000000	1798211125000000000	0	Completed	\N	api	8	1	complete	[]	{"file_head": 1798211125162952041, "file_size": 48, "anchor": {"stamp": 1798211125162952041, "ordinal": 1, "length": 8, "crc": 3049506503}, "empty_until": null, "unwatched": 0, "open_line": null}	f81f4174-ffe8-4848-b2b6-6f921fe4ba43	1	1798211125236420907	8	\N	\N
2	c1386dfd-bb11-4b5a-a618-1429be298ccc	main	0	containerd://9e0b4a07820e3cf1babcb104458ec54d5b58571257999f98c863e19d0ec85cb0	1798211125000000000	1798211125000000000	1	Error	\N	api	4140081	40005	complete	[]	{"file_head": 1798211125168253515, "file_size": 5750622, "anchor": {"stamp": 1798211125462803570, "ordinal": 1, "length": 31, "crc": 3945015093}, "empty_until": null, "unwatched": 0, "open_line": null}	f81f4174-ffe8-4848-b2b6-6f921fe4ba43	1	1798211125284943015	4140081	\N	\N
3	739d2048-933d-490b-a3f8-5ddda85ddbf1	main	0	containerd://14d470ac7f39e3032083a7e63543b50af7a9d8618e66cf0216106765d078a9ca	1798211126000000000	1798211126000000000	2	Error	\N	api	10	1	complete	[]	{"file_head": 1798211126414206130, "file_size": 50, "anchor": {"stamp": 1798211126414206130, "ordinal": 1, "length": 10, "crc": 911477253}, "empty_until": null, "unwatched": 0, "open_line": null}	f81f4174-ffe8-4848-b2b6-6f921fe4ba43	1	1798211126473810566	10	\N	\N
4	739d2048-933d-490b-a3f8-5ddda85ddbf1	main	1	containerd://e67923016074d5fe64b89d1fc929ea96de7bd40dbce484e0e34e32d2b3edc0d3	1798211126000000000	1798211126000000000	0	Completed	\N	api	10	1	complete	[]	{"file_head": 1798211126638216786, "file_size": 50, "anchor": {"stamp": 1798211126638216786, "ordinal": 1, "length": 10, "crc": 494492102}, "empty_until": null, "unwatched": 0, "open_line": null}	f81f4174-ffe8-4848-b2b6-6f921fe4ba43	1	1798211126672250988	10	\N	\N
5	4dbb41e2-5333-467f-bc21-5ba955b91cae	main	0	containerd://b5a2dc571d30042e28482882e1b3ec122f6afdd3ee16734a2e4735bac0467f03	1798210526000000000	1798211126000000000	0	Completed	\N	api	25	1	unverified	[{"after_line": 0, "start": 1798210526000000000, "end": 1798211126738664323, "reason": "late_start", "known_loss": false}]	{"file_head": 1798211126738664323, "file_size": 65, "anchor": {"stamp": 1798211126738664323, "ordinal": 1, "length": 25, "crc": 1621016374}, "empty_until": null, "unwatched": 0, "open_line": null}	f81f4174-ffe8-4848-b2b6-6f921fe4ba43	1	1798211126805694624	25	\N	\N
\.


--
-- Data for Name: objects; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.objects (id, key, state, length, expires_at) FROM stdin;
1	research/bert/bert-master-0_c1386dfd-bb11-4b5a-a618-1429be298ccc/fetch/0/0000000000000000-a8167b31.log.zst	live	71	\N
2	research/bert/bert-master-0_c1386dfd-bb11-4b5a-a618-1429be298ccc/main/0/0000000000000000-2d6ffb4e.log.zst	live	2165	\N
3	default/loop/loop_739d2048-933d-490b-a3f8-5ddda85ddbf1/main/0/0000000000000000-b87a7a44.log.zst	live	73	\N
4	default/loop/loop_739d2048-933d-490b-a3f8-5ddda85ddbf1/main/1/0000000000000000-33bac5c0.log.zst	live	73	\N
5	default/late/late_4dbb41e2-5333-467f-bc21-5ba955b91cae/main/0/0000000000000000-c521b244.log.zst	live	88	\N
\.


--
-- Data for Name: owners; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.owners (experiment_id, uid, api_version, kind, name, version, phase, gone_at, manifest) FROM stdin;
1	50509c60-df6f-468c-b78a-6d48503e7051	kubeflow.org/v1	PyTorchJob	bert	0	\N	\N	\N
\.


--
-- Data for Name: pods; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.pods (uid, experiment_id, namespace, name, version, owner_uid, alias, role, index, rank, main_container, containers, node, phase, reason, ended_by_deletion, disrupted, created_at, finished_at, deletion_requested_at, deleted_at, history, manifest) FROM stdin;
739d2048-933d-490b-a3f8-5ddda85ddbf1	2	default	loop	133	\N	\N	\N	\N	\N	main	["main"]	simulated-node	Succeeded	\N	f	f	1798211126000000000	1798211126000000000	\N	\N	[{"at": 1798211126000000000, "phase": "Pending", "reason": null, "version": 0}, {"at": 1798211126000000000, "phase": "Running", "reason": null, "version": 125}, {"at": 1798211126416785618, "phase": "Running", "reason": "CrashLoopBackOff", "version": 128}, {"at": 1798211126635136810, "phase": "Running", "reason": null, "version": 132}, {"at": 1798211126635136810, "phase": "Succeeded", "reason": null, "version": 133}]	{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "loop", "namespace": "default", "labels": {"experiment-id": "loop"}, "uid": "739d2048-933d-490b-a3f8-5ddda85ddbf1", "creationTimestamp": "2026-12-25T15:05:26Z", "resourceVersion": "133"}, "spec": {"containers": [{"name": "main", "image": "localhost/simulated:1", "resources": {}}], "restartPolicy": "OnFailure", "terminationGracePeriodSeconds": 30, "nodeName": "simulated-node"}, "status": {"phase": "Succeeded", "conditions": [{"type": "PodReadyToStartContainers", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:26Z"}, {"type": "Initialized", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:26Z"}, {"type": "Ready", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:26Z", "reason": "PodCompleted"}, {"type": "ContainersReady", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:26Z", "reason": "PodCompleted"}, {"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:26Z"}], "startTime": "2026-12-25T15:05:26Z", "qosClass": "BestEffort", "containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": "2026-12-25T15:05:26Z", "finishedAt": "2026-12-25T15:05:26Z", "containerID": "containerd://e67923016074d5fe64b89d1fc929ea96de7bd40dbce484e0e34e32d2b3edc0d3"}}, "lastState": {"terminated": {"exitCode": 2, "reason": "Error", "startedAt": "2026-12-25T15:05:26Z", "finishedAt": "2026-12-25T15:05:26Z", "containerID": "containerd://14d470ac7f39e3032083a7e63543b50af7a9d8618e66cf0216106765d078a9ca"}}, "ready": false, "started": false, "restartCount": 1, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://e67923016074d5fe64b89d1fc929ea96de7bd40dbce484e0e34e32d2b3edc0d3"}]}}
c1386dfd-bb11-4b5a-a618-1429be298ccc	1	research	bert-master-0	117	50509c60-df6f-468c-b78a-6d48503e7051	\N	master	\N	0	main	["fetch", "main"]	simulated-node	Failed	\N	f	f	1798211125000000000	1798211125000000000	1798211126000000000	1798211126410279398	[{"at": 1798211125000000000, "phase": "Pending", "reason": null, "version": 0}, {"at": 1798211125000000000, "phase": "Running", "reason": null, "version": 113}, {"at": 1798211125000000000, "phase": "Failed", "reason": null, "version": 114}]	{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bert-master-0", "namespace": "research", "labels": {"training.kubeflow.org/job-name": "bert", "training.kubeflow.org/replica-type": "master"}, "ownerReferences": [{"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": "bert", "uid": "50509c60-df6f-468c-b78a-6d48503e7051", "controller": true, "blockOwnerDeletion": true}], "uid": "c1386dfd-bb11-4b5a-a618-1429be298ccc", "creationTimestamp": "2026-12-25T15:05:25Z", "deletionTimestamp": "2026-12-25T15:05:26Z", "deletionGracePeriodSeconds": 0, "resourceVersion": "117"}, "spec": {"initContainers": [{"name": "fetch", "image": "localhost/simulated:1", "resources": {}}], "containers": [{"name": "main", "image": "localhost/simulated:1", "resources": {}, "env": [{"name": "RANK", "value": "0"}]}], "restartPolicy": "Never", "terminationGracePeriodSeconds": 30, "nodeName": "simulated-node"}, "status": {"phase": "Failed", "conditions": [{"type": "PodReadyToStartContainers", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:25Z"}, {"type": "Initialized", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:25Z"}, {"type": "Ready", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:25Z", "reason": "PodFailed"}, {"type": "ContainersReady", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:25Z", "reason": "PodFailed"}, {"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:25Z"}], "startTime": "2026-12-25T15:05:25Z", "qosClass": "BestEffort", "initContainerStatuses": [{"name": "fetch", "state": {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": "2026-12-25T15:05:25Z", "finishedAt": "2026-12-25T15:05:25Z", "containerID": "containerd://6acd03fdb7e9fbb8cd4f7bbc778058f31113da2d4e43980a7284a8dd489fcf76"}}, "lastState": {}, "ready": true, "started": false, "restartCount": 0, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://6acd03fdb7e9fbb8cd4f7bbc778058f31113da2d4e43980a7284a8dd489fcf76"}], "containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 1, "reason": "Error", "startedAt": "2026-12-25T15:05:25Z", "finishedAt": "2026-12-25T15:05:25Z", "containerID": "containerd://9e0b4a07820e3cf1babcb104458ec54d5b58571257999f98c863e19d0ec85cb0"}}, "lastState": {}, "ready": false, "started": false, "restartCount": 0, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://9e0b4a07820e3cf1babcb104458ec54d5b58571257999f98c863e19d0ec85cb0"}]}}
4dbb41e2-5333-467f-bc21-5ba955b91cae	3	default	late	141	\N	\N	\N	\N	\N	main	["main"]	simulated-node	Succeeded	\N	f	f	1798211126000000000	1798211126000000000	\N	\N	[{"at": 1798211126000000000, "phase": "Pending", "reason": null, "version": 0}, {"at": 1798211126000000000, "phase": "Running", "reason": null, "version": 141}, {"at": 1798211126000000000, "phase": "Succeeded", "reason": null, "version": 141}]	{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "late", "namespace": "default", "labels": {"experiment-id": "late"}, "uid": "4dbb41e2-5333-467f-bc21-5ba955b91cae", "creationTimestamp": "2026-12-25T15:05:26Z", "resourceVersion": "141"}, "spec": {"containers": [{"name": "main", "image": "localhost/simulated:1", "resources": {}}], "restartPolicy": "Never", "terminationGracePeriodSeconds": 30, "nodeName": "simulated-node"}, "status": {"phase": "Succeeded", "conditions": [{"type": "PodReadyToStartContainers", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:26Z"}, {"type": "Initialized", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:26Z"}, {"type": "Ready", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:26Z", "reason": "PodCompleted"}, {"type": "ContainersReady", "status": "False", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:26Z", "reason": "PodCompleted"}, {"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:26Z"}], "startTime": "2026-12-25T15:05:26Z", "qosClass": "BestEffort", "containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": "2026-12-25T14:55:26Z", "finishedAt": "2026-12-25T15:05:26Z", "containerID": "containerd://b5a2dc571d30042e28482882e1b3ec122f6afdd3ee16734a2e4735bac0467f03"}}, "lastState": {}, "ready": false, "started": false, "restartCount": 0, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://b5a2dc571d30042e28482882e1b3ec122f6afdd3ee16734a2e4735bac0467f03"}]}}
644aeb83-72fd-4234-b569-b790d50a04d0	5	default	live	158	\N	\N	\N	\N	\N	main	["main"]	simulated-node	Running	\N	f	f	1798211127000000000	\N	\N	\N	[{"at": 1798211127000000000, "phase": "Pending", "reason": null, "version": 0}, {"at": 1798211127000000000, "phase": "Running", "reason": null, "version": 158}]	{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "live", "namespace": "default", "labels": {"experiment-id": "live"}, "uid": "644aeb83-72fd-4234-b569-b790d50a04d0", "creationTimestamp": "2026-12-25T15:05:27Z", "resourceVersion": "158"}, "spec": {"containers": [{"name": "main", "image": "localhost/simulated:1", "resources": {}}], "restartPolicy": "Never", "terminationGracePeriodSeconds": 30, "nodeName": "simulated-node"}, "status": {"phase": "Running", "conditions": [{"type": "PodReadyToStartContainers", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:27Z"}, {"type": "Initialized", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:27Z"}, {"type": "Ready", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:27Z"}, {"type": "ContainersReady", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:27Z"}, {"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-12-25T15:05:27Z"}], "startTime": "2026-12-25T15:05:27Z", "qosClass": "BestEffort", "containerStatuses": [{"name": "main", "state": {"running": {"startedAt": "2026-12-25T15:05:27Z"}}, "lastState": {}, "ready": true, "started": true, "restartCount": 0, "image": "localhost/simulated:1", "imageID": "localhost/simulated:1", "containerID": "containerd://ae83b2b73c5aafcb6f456826a624638e8f695b838c8f1ca5ed6318b7cd8b090b"}]}}
\.


--
-- Data for Name: removed_pods; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.removed_pods (uid, namespace, name, deleted_at) FROM stdin;
0baa5e37-0297-40e4-9710-67348b22ddf7	default	removed	\N
\.


--
-- Data for Name: removed_runs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.removed_runs (name, namespace, run) FROM stdin;
removed	default	1
\.


--
-- Data for Name: signing_key; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.signing_key (secret) FROM stdin;
10b0bdb7c1f04f1baae945d92f14c78094f1cc7cfd879debbb552d8879721a91
\.


--
-- Data for Name: workers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.workers (id, scope, node, behind, seen_at) FROM stdin;
f81f4174-ffe8-4848-b2b6-6f921fe4ba43	03364d8b566c6245	\N	f	0
\.


--
-- Name: experiments_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.experiments_id_seq', 5, true);


--
-- Name: logs_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.logs_id_seq', 7, true);


--
-- Name: objects_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.objects_id_seq', 5, true);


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
-- Name: blocks blocks_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT blocks_pk PRIMARY KEY (log_id, "position");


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
-- Name: pods pods_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pods
    ADD CONSTRAINT pods_pk PRIMARY KEY (uid);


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
-- Name: signing_key signing_key_pk; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.signing_key
    ADD CONSTRAINT signing_key_pk PRIMARY KEY (secret);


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
-- Name: experiments_created_at_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_created_at_id_ix ON public.experiments USING btree (created_at, id);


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
-- Name: experiments_platform_created_at_id_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_platform_created_at_id_ix ON public.experiments USING btree (platform, created_at, id);


--
-- Name: logs_capturing_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX logs_capturing_ix ON public.logs USING btree (worker) WHERE (completeness = 'capturing'::text);


--
-- Name: logs_unsealed_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX logs_unsealed_ix ON public.logs USING btree (seal_at) WHERE (seal_at IS NOT NULL);


--
-- Name: objects_expiring_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX objects_expiring_ix ON public.objects USING btree (expires_at) WHERE (expires_at IS NOT NULL);


--
-- Name: owners_name_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX owners_name_ix ON public.owners USING btree (name);


--
-- Name: owners_uid_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX owners_uid_ix ON public.owners USING btree (uid);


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
-- Name: pods_name_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_name_ix ON public.pods USING btree (name);


--
-- Name: pods_node_created_at_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_node_created_at_ix ON public.pods USING btree (node, created_at);


--
-- Name: pods_owner_uid_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX pods_owner_uid_ix ON public.pods USING btree (owner_uid);


--
-- Name: removed_pods_deleted_at_ix; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX removed_pods_deleted_at_ix ON public.removed_pods USING btree (deleted_at);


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
-- Name: logs logs_pod_uid_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.logs
    ADD CONSTRAINT logs_pod_uid_fk FOREIGN KEY (pod_uid) REFERENCES public.pods(uid);


--
-- Name: owners owners_experiment_id_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.owners
    ADD CONSTRAINT owners_experiment_id_fk FOREIGN KEY (experiment_id) REFERENCES public.experiments(id);


--
-- Name: pods pods_experiment_id_fk; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.pods
    ADD CONSTRAINT pods_experiment_id_fk FOREIGN KEY (experiment_id) REFERENCES public.experiments(id);


--
-- PostgreSQL database dump complete
--

\unrestrict ALsY8Hcn5DRn0YGV3hohPDsI6ZXkf71k470NiXVYcp9UbWoPNesRcuAf55tiW96

