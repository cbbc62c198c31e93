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
CREATE SCHEMA dbos;
CREATE FUNCTION dbos.enqueue_workflow(workflow_name text, queue_name text, positional_args json[] DEFAULT ARRAY[]::json[], named_args json DEFAULT '{}'::json, class_name text DEFAULT NULL::text, config_name text DEFAULT NULL::text, workflow_id text DEFAULT NULL::text, app_version text DEFAULT NULL::text, timeout_ms bigint DEFAULT NULL::bigint, deadline_epoch_ms bigint DEFAULT NULL::bigint, deduplication_id text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, queue_partition_key text DEFAULT NULL::text, authenticated_user text DEFAULT NULL::text, authenticated_roles text DEFAULT NULL::text, delay_until_epoch_ms bigint DEFAULT NULL::bigint, application_name text DEFAULT NULL::text, object_name text DEFAULT NULL::text, object_id text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_workflow_id TEXT;
    v_serialized_inputs TEXT;
    v_owner_xid TEXT;
    v_recovery_attempts INT4 := 0;
    v_priority INT4;
    v_status TEXT;
BEGIN
    -- Validate required parameters
    IF workflow_name IS NULL OR workflow_name = '' THEN
        RAISE EXCEPTION 'Workflow name cannot be null or empty';
    END IF;
    IF queue_name IS NULL OR queue_name = '' THEN
        RAISE EXCEPTION 'Queue name cannot be null or empty';
    END IF;
    IF named_args IS NOT NULL AND jsonb_typeof(named_args::jsonb) != 'object' THEN
        RAISE EXCEPTION 'Named args must be a JSON object';
    END IF;
    IF workflow_id IS NOT NULL AND workflow_id = '' THEN
        RAISE EXCEPTION 'Workflow ID cannot be an empty string if provided.';
    END IF;
    IF delay_until_epoch_ms IS NOT NULL AND delay_until_epoch_ms < 0 THEN
        RAISE EXCEPTION 'delay_until_epoch_ms must be >= 0';
    END IF;
    IF (object_name IS NULL) != (object_id IS NULL) THEN
        RAISE EXCEPTION 'object_name and object_id must be given together';
    END IF;
    IF object_name = '' OR object_id = '' THEN
        RAISE EXCEPTION 'object_name and object_id cannot be empty strings';
    END IF;
    IF object_name IS NOT NULL AND (class_name IS NOT NULL OR config_name IS NOT NULL) THEN
        RAISE EXCEPTION 'object_name and object_id cannot be combined with class_name or config_name';
    END IF;
    v_workflow_id := COALESCE(workflow_id, gen_random_uuid()::TEXT);
    v_owner_xid := gen_random_uuid()::TEXT;
    v_priority := COALESCE(priority, 0);
    v_serialized_inputs := json_build_object(
        'positionalArgs', positional_args,
        'namedArgs', named_args
    )::TEXT;
    v_status := CASE WHEN delay_until_epoch_ms IS NULL THEN 'ENQUEUED' ELSE 'DELAYED' END;
    INSERT INTO "dbos".workflow_status (
        workflow_uuid, status,
        name, class_name, config_name,
        queue_name, deduplication_id, priority, queue_partition_key,
        application_version,
        recovery_attempts,
        workflow_timeout_ms, workflow_deadline_epoch_ms,
        parent_workflow_id, owner_xid, serialization,
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    ) VALUES (
        v_workflow_id, v_status,
        workflow_name, class_name, config_name,
        queue_name, deduplication_id, v_priority, queue_partition_key,
        app_version,
        v_recovery_attempts,
        timeout_ms, deadline_epoch_ms,
        NULL, v_owner_xid, 'portable_json',
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    )
    ON CONFLICT (workflow_uuid)
    DO UPDATE SET
        updated_at = EXCLUDED.updated_at;
    INSERT INTO "dbos".workflow_input (
        workflow_uuid, inputs
    ) VALUES (
        v_workflow_id, v_serialized_inputs
    )
    ON CONFLICT (workflow_uuid) DO NOTHING;
    RETURN v_workflow_id;
EXCEPTION
    WHEN unique_violation THEN
        RAISE EXCEPTION 'DBOS queue duplicated'
            USING DETAIL = format('Workflow %s with queue %s and deduplication ID %s already exists', v_workflow_id, queue_name, deduplication_id),
                ERRCODE = 'unique_violation';
END;
$$;
CREATE FUNCTION dbos.notifications_function() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    payload text := NEW.destination_uuid || '::' || NEW.topic;
BEGIN
    PERFORM pg_notify('dbos_notifications_channel', payload);
    RETURN NEW;
END;
$$;
CREATE FUNCTION dbos.send_message(destination_id text, message json, topic text DEFAULT NULL::text, message_id text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_topic TEXT := COALESCE(topic, '__null__topic__');
    v_message_id TEXT := COALESCE(message_id, gen_random_uuid()::TEXT);
BEGIN
    INSERT INTO "dbos".notifications (
        destination_uuid, topic, message, message_uuid, serialization
    ) VALUES (
        destination_id, v_topic, message, v_message_id, 'portable_json'
    )
    ON CONFLICT (message_uuid) DO NOTHING;
    UPDATE "dbos".workflow_status
    -- Status is tested in SET, not WHERE, so the planner cannot scan idx_workflow_status_suspended.
    SET delay_until_epoch_ms = CASE WHEN status = 'SUSPENDED' THEN 0 ELSE delay_until_epoch_ms END
    WHERE workflow_uuid = destination_id
        AND suspend_key = v_topic;
EXCEPTION
    WHEN foreign_key_violation THEN
        RAISE EXCEPTION 'DBOS non-existent workflow'
            USING DETAIL = format('Destination workflow %s does not exist', destination_id),
                ERRCODE = 'foreign_key_violation';
END;
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE dbos.application_versions (
    version_id text NOT NULL,
    version_name text NOT NULL,
    version_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text
);
CREATE TABLE dbos.dbos_migrations (
    version bigint NOT NULL
);
CREATE TABLE dbos.durable_object_state (
    application_name text NOT NULL,
    object_name text NOT NULL,
    object_id text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.event_dispatch_kv (
    service_name text NOT NULL,
    workflow_fn_name text NOT NULL,
    key text NOT NULL,
    value text,
    update_seq numeric(38,0),
    update_time numeric(38,15)
);
CREATE TABLE dbos.external_objects (
    object_key text NOT NULL,
    store_id text NOT NULL,
    workflow_uuid text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE dbos.notifications (
    message_uuid text DEFAULT gen_random_uuid() NOT NULL,
    destination_uuid text NOT NULL,
    topic text,
    message text NOT NULL,
    created_at_epoch_ms bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    serialization text,
    consumed boolean DEFAULT false NOT NULL,
    consumed_by_function_id integer
);
CREATE TABLE dbos.operation_outputs (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    function_name text DEFAULT ''::text NOT NULL,
    output text,
    error text,
    child_workflow_id text,
    started_at_epoch_ms bigint,
    completed_at_epoch_ms bigint,
    serialization text,
    application_name text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.queues (
    queue_id text DEFAULT (gen_random_uuid())::text NOT NULL,
    name text NOT NULL,
    concurrency integer,
    worker_concurrency integer,
    rate_limit_max integer,
    rate_limit_period_sec double precision,
    priority_enabled boolean DEFAULT false NOT NULL,
    partition_queue boolean DEFAULT false NOT NULL,
    polling_interval_sec double precision DEFAULT 1.0 NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text,
    partition_concurrency integer,
    partition_worker_concurrency integer,
    partition_rate_limit_max integer,
    partition_rate_limit_period_sec double precision
);
CREATE TABLE dbos.streams (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    "offset" integer NOT NULL,
    function_id integer DEFAULT 0 NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events_history (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_input (
    workflow_uuid text NOT NULL,
    inputs text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_output (
    workflow_uuid text NOT NULL,
    output text,
    error text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_schedules (
    schedule_id text NOT NULL,
    schedule_name text NOT NULL,
    workflow_name text NOT NULL,
    workflow_class_name text,
    schedule text NOT NULL,
    status text DEFAULT 'ACTIVE'::text NOT NULL,
    context text NOT NULL,
    last_fired_at text,
    automatic_backfill boolean DEFAULT false NOT NULL,
    cron_timezone text,
    queue_name text,
    application_name text,
    object_name text,
    object_id text,
    queue_partition_key text
);
CREATE TABLE dbos.workflow_status (
    workflow_uuid text NOT NULL,
    status text,
    name text,
    authenticated_user text,
    assumed_role text,
    authenticated_roles text,
    request text,
    output text,
    error text,
    executor_id text,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    application_version text,
    application_id text,
    class_name character varying(255) DEFAULT NULL::character varying,
    config_name character varying(255) DEFAULT NULL::character varying,
    recovery_attempts bigint DEFAULT 0,
    queue_name text,
    workflow_timeout_ms bigint,
    workflow_deadline_epoch_ms bigint,
    inputs text,
    started_at_epoch_ms bigint,
    deduplication_id text,
    priority integer DEFAULT 0 NOT NULL,
    queue_partition_key text,
    forked_from text,
    owner_xid text,
    parent_workflow_id text,
    serialization text,
    delay_until_epoch_ms bigint,
    was_forked_from boolean DEFAULT false NOT NULL,
    rate_limited boolean DEFAULT false NOT NULL,
    completed_at bigint,
    attributes jsonb,
    schedule_name text,
    debounce_deadline_epoch_ms bigint,
    is_debounced boolean DEFAULT false NOT NULL,
    application_name text,
    creator_xid text,
    suspend_key text,
    archive_pending boolean,
    result_waiter_ids text[],
    object_name text,
    object_id text
);
CREATE TABLE public.access_keys (
    id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    secret text NOT NULL,
    actions text,
    pipelines text,
    created_at bigint NOT NULL,
    revoked_at bigint
);
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.chunks (
    job_id text NOT NULL COLLATE pg_catalog."C",
    task integer NOT NULL,
    weight double precision NOT NULL,
    worker_id text COLLATE pg_catalog."C",
    fraction double precision NOT NULL,
    outcome text
);
CREATE TABLE public.counters (
    name text NOT NULL COLLATE pg_catalog."C",
    labels text NOT NULL COLLATE pg_catalog."C",
    value double precision NOT NULL
);
CREATE TABLE public.installation (
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE public.jobs (
    number bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    pipeline_id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    priority integer NOT NULL,
    finished_at bigint,
    stop_requested boolean NOT NULL,
    publishing boolean NOT NULL,
    progress text,
    idempotency_digest bytea,
    request_digest bytea,
    job text NOT NULL,
    presets text NOT NULL
);
CREATE SEQUENCE public.jobs_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.jobs_number_seq OWNED BY public.jobs.number;
CREATE TABLE public.outbox (
    number bigint NOT NULL,
    message_id text NOT NULL COLLATE pg_catalog."C",
    job_id text NOT NULL COLLATE pg_catalog."C",
    pipeline_id text NOT NULL COLLATE pg_catalog."C",
    topic text NOT NULL,
    receiver text NOT NULL,
    state text NOT NULL,
    notification text NOT NULL,
    created_at bigint NOT NULL,
    attempts integer NOT NULL,
    failing_since bigint,
    due_at bigint,
    last_error text,
    worker_id text COLLATE pg_catalog."C"
);
CREATE SEQUENCE public.outbox_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.outbox_number_seq OWNED BY public.outbox.number;
CREATE TABLE public.pipelines (
    id text NOT NULL COLLATE pg_catalog."C",
    paused boolean NOT NULL,
    queued bigint NOT NULL,
    pipeline text NOT NULL
);
CREATE TABLE public.plans (
    job_id text NOT NULL COLLATE pg_catalog."C",
    prepared text NOT NULL
);
CREATE TABLE public.presets (
    id text NOT NULL COLLATE pg_catalog."C",
    preset text NOT NULL
);
CREATE TABLE public.reservations (
    digest bytea NOT NULL,
    name text NOT NULL,
    job_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.sessions (
    digest bytea NOT NULL,
    key_id text NOT NULL,
    proof bytea NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.workers (
    id text NOT NULL COLLATE pg_catalog."C",
    host text NOT NULL,
    slots integer NOT NULL,
    started_at bigint NOT NULL,
    seen_at bigint NOT NULL
);
ALTER TABLE ONLY public.jobs ALTER COLUMN number SET DEFAULT nextval('public.jobs_number_seq'::regclass);
ALTER TABLE ONLY public.outbox ALTER COLUMN number SET DEFAULT nextval('public.outbox_number_seq'::regclass);
INSERT INTO dbos.application_versions VALUES ('0401b689-3422-4a95-9787-471c8d78d3b9', '1', 1799067328947, 1799067328947, 'reelastic');
INSERT INTO dbos.dbos_migrations VALUES (142);
INSERT INTO dbos.operation_outputs VALUES ('1799067329294-mt0pt9', 1, 'prepare', '{"order":{"job":{"Id":"1799067329294-mt0pt9","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329294-mt0pt9","PipelineId":"1799067329264-grhyzu","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":{"Width":128,"Height":96,"FrameRate":"10","FileSize":9905,"DurationMillis":1000}}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":{"Mode":"aes-ctr","Key":"t8gcFkb6hpBrsWNcQqczL+eRKZBZduegROWZSbQYCXq0dShi0sA0H1sdFYM=","KeyMd5":"VlxGWIW+sCMqohmC3VCmbQ==","InitializationVector":"ImqxKEYxBfGJpZpW9Q5qrw=="},"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"complete/","Playlists":[],"Status":"Progressing","UserMetadata":{"reelastic:idempotency-key":"once"},"Timing":{"SubmitTimeMillis":1799067329294,"StartTimeMillis":1799067329309,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329264-grhyzu","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329264-grhyzu","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":"arn:aws:kms:us-east-1:000000000000:key/media","Notifications":{"Progressing":"arn:aws:sns:us-east-1:000000000000:app","Completed":"arn:aws:sns:us-east-1:000000000000:app","Warning":"arn:aws:sns:us-east-1:000000000000:app","Error":"arn:aws:sns:us-east-1:000000000000:app"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}},"failures":{},"plan":{"inputs":[{"container":"mov,mp4,m4a,3gp,3g2,mj2","size":9905,"origin":"0","seekable":true,"video":{"index":0,"codec":"h264","coded":{"width":128,"height":96},"visible":{"x":0,"y":0,"width":128,"height":96},"pixel_aspect":"1","coded_pixel_aspect":"1","orientation":{"rotation":0,"mirrored":false},"interlaced":false,"deinterlace":"flagged","colour":{"matrix":2,"primaries":2,"transfer":2,"full_range":false},"rate":"10","start":"0","lag":"0","end":"1","last_frame":"9/10","bit_rate":11120,"copyable":{"profile":"baseline","level":"1","reference_frames":1,"longest_gop":10}},"audio":[{"index":1,"codec":"aac","sample_rate":22050,"channels":1,"start":"0","end":"1","bit_rate":50888,"copyable":true}]}],"video":{"video0":{"codec":"H.264","size":{"width":128,"height":96},"rate":"10","frames":10,"bit_rate":64000,"source_bit_rate":11120,"source_bits_per_pixel":0.09049479166666667,"layouts":[{"orientation":{"rotation":0,"mirrored":false},"scaled":{"width":128,"height":96},"crop":{"x":0,"y":0,"width":128,"height":96},"content":{"x":0,"y":0,"width":128,"height":96},"frame":{"width":128,"height":96},"marks":[]}],"pixel_aspect":"1","pixel_format":"yuv420p","colour":{"matrix":6,"primaries":1,"transfer":1,"full_range":false},"untagged_matrix":null,"field_order":"progressive","profile":"main","level":"3","reference_frames":2,"max_bit_rate":null,"buffer_size":null,"quality":null,"gop":20,"fixed_gop":true,"segment_duration":null,"effort":"balanced","loops":null,"copy":false}},"audio":{"audio0":{"codec":"AAC","sample_rate":22050,"samples":22050,"mix":1,"pick":"all","bit_rate":64000,"profile":"AAC-LC","bit_depth":16,"signed":true,"copy":false}},"stills":{},"tasks":[{"cuts":[{"input":0,"start":"0","duration":"1","position":"0"}],"video":[{"encode":"video0","first":0,"stop":10}],"stills":[],"audio":["audio0"],"weight":1.0}],"outputs":[{"index":0,"key":"complete/a.mp4","container":"mp4","delivery":"file","segment_duration":null,"cuts":[{"input":0,"start":"0","duration":"1","position":"0"}],"video":"video0","audio":["audio0"],"stills":[],"colour_conversion":null,"warnings":[]}],"failures":{}},"versions":{"short.mp4":"9905-1799067329007695850"}}', NULL, NULL, 1799067329335, 1799067329354, 'reelastic_json', 'reelastic', 1799067329357);
INSERT INTO dbos.operation_outputs VALUES ('1799067329294-mt0pt9', 2, 'encode', '[{"result":{"pieces":{"audio0":{"paths":["7282aa3f98990903/task-0/audio0.mp4"],"first":0,"count":22050,"delay":0},"video0":{"paths":["7282aa3f98990903/task-0/video0.mp4"],"first":0,"count":10,"delay":1}},"failures":{},"warnings":{}},"checksums":{"7282aa3f98990903/task-0/audio0.mp4":2966332302,"7282aa3f98990903/task-0/video0.mp4":1435472771}}]', NULL, NULL, 1799067329359, 1799067329382, 'reelastic_json', 'reelastic', 1799067329383);
INSERT INTO dbos.operation_outputs VALUES ('1799067329508-g2urk8', 1, 'prepare', '{"order":{"job":{"Id":"1799067329508-g2urk8","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329508-g2urk8","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"missing.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null},{"Key":"b","ThumbnailPattern":"t{count}","ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329258-gwnk16","SegmentDuration":"2.0","Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"2","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"error/","Playlists":[{"Name":"all","Format":"HLSv3","OutputKeys":["b"],"HlsContentProtection":null,"PlayReadyDrm":null,"Status":"Progressing","StatusDetail":null}],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329508,"StartTimeMillis":1799067329514,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329270-8feemg","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329270-8feemg","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":null,"Notifications":{"Progressing":"","Completed":"","Warning":"","Error":"arn:aws:sns:us-east-1:000000000000:unknown"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"},"1799067329258-gwnk16":{"Id":"1799067329258-gwnk16","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329258-gwnk16","Name":"tiny","Description":null,"Container":"ts","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}},"failures":{"0":{"code":3001,"message":"The specified object does not exist in the specified S3 bucket: bucket=in, key=missing.mp4."},"1":{"code":3001,"message":"The specified object does not exist in the specified S3 bucket: bucket=in, key=missing.mp4."}},"plan":null,"versions":{}}', NULL, NULL, 1799067329529, 1799067329531, 'reelastic_json', 'reelastic', 1799067329532);
INSERT INTO dbos.operation_outputs VALUES ('1799067329508-g2urk8', 2, 'encode', '[]', NULL, NULL, 1799067329532, 1799067329533, 'reelastic_json', 'reelastic', 1799067329534);
INSERT INTO dbos.operation_outputs VALUES ('1799067329593-pgw5k0', 1, 'prepare', '{"order":{"job":{"Id":"1799067329593-pgw5k0","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329593-pgw5k0","PipelineId":"1799067329264-grhyzu","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":{"Width":128,"Height":96,"FrameRate":"10","FileSize":9905,"DurationMillis":1000}}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":{"Mode":"aes-ctr","Key":"Jv7YrEoD7aURZO4f+KLaIje0jAAHr4jE6b++qSRarIw7xO+gyTIRuelLawk=","KeyMd5":"p3n+z9Q7F29gWoXbFS+JpA==","InitializationVector":"xZ4nsWt0wKayi8OfVRd1eQ=="},"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null},{"Key":"b","ThumbnailPattern":"t{count}","ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329258-gwnk16","SegmentDuration":"2.0","Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"2","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"publishing/","Playlists":[{"Name":"all","Format":"HLSv3","OutputKeys":["b"],"HlsContentProtection":null,"PlayReadyDrm":null,"Status":"Progressing","StatusDetail":null}],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329593,"StartTimeMillis":1799067329599,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329264-grhyzu","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329264-grhyzu","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":"arn:aws:kms:us-east-1:000000000000:key/media","Notifications":{"Progressing":"arn:aws:sns:us-east-1:000000000000:app","Completed":"arn:aws:sns:us-east-1:000000000000:app","Warning":"arn:aws:sns:us-east-1:000000000000:app","Error":"arn:aws:sns:us-east-1:000000000000:app"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"},"1799067329258-gwnk16":{"Id":"1799067329258-gwnk16","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329258-gwnk16","Name":"tiny","Description":null,"Container":"ts","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}},"failures":{},"plan":{"inputs":[{"container":"mov,mp4,m4a,3gp,3g2,mj2","size":9905,"origin":"0","seekable":true,"video":{"index":0,"codec":"h264","coded":{"width":128,"height":96},"visible":{"x":0,"y":0,"width":128,"height":96},"pixel_aspect":"1","coded_pixel_aspect":"1","orientation":{"rotation":0,"mirrored":false},"interlaced":false,"deinterlace":"flagged","colour":{"matrix":2,"primaries":2,"transfer":2,"full_range":false},"rate":"10","start":"0","lag":"0","end":"1","last_frame":"9/10","bit_rate":11120,"copyable":{"profile":"baseline","level":"1","reference_frames":1,"longest_gop":10}},"audio":[{"index":1,"codec":"aac","sample_rate":22050,"channels":1,"start":"0","end":"1","bit_rate":50888,"copyable":true}]}],"video":{"video0":{"codec":"H.264","size":{"width":128,"height":96},"rate":"10","frames":10,"bit_rate":64000,"source_bit_rate":11120,"source_bits_per_pixel":0.09049479166666667,"layouts":[{"orientation":{"rotation":0,"mirrored":false},"scaled":{"width":128,"height":96},"crop":{"x":0,"y":0,"width":128,"height":96},"content":{"x":0,"y":0,"width":128,"height":96},"frame":{"width":128,"height":96},"marks":[]}],"pixel_aspect":"1","pixel_format":"yuv420p","colour":{"matrix":6,"primaries":1,"transfer":1,"full_range":false},"untagged_matrix":null,"field_order":"progressive","profile":"main","level":"3","reference_frames":2,"max_bit_rate":null,"buffer_size":null,"quality":null,"gop":20,"fixed_gop":true,"segment_duration":null,"effort":"balanced","loops":null,"copy":false},"video1":{"codec":"H.264","size":{"width":128,"height":96},"rate":"10","frames":10,"bit_rate":64000,"source_bit_rate":11120,"source_bits_per_pixel":0.09049479166666667,"layouts":[{"orientation":{"rotation":0,"mirrored":false},"scaled":{"width":128,"height":96},"crop":{"x":0,"y":0,"width":128,"height":96},"content":{"x":0,"y":0,"width":128,"height":96},"frame":{"width":128,"height":96},"marks":[]}],"pixel_aspect":"1","pixel_format":"yuv420p","colour":{"matrix":6,"primaries":1,"transfer":1,"full_range":false},"untagged_matrix":null,"field_order":"progressive","profile":"main","level":"3","reference_frames":2,"max_bit_rate":null,"buffer_size":null,"quality":null,"gop":20,"fixed_gop":true,"segment_duration":"2","effort":"balanced","loops":null,"copy":false}},"audio":{"audio0":{"codec":"AAC","sample_rate":22050,"samples":22050,"mix":1,"pick":"all","bit_rate":64000,"profile":"AAC-LC","bit_depth":16,"signed":true,"copy":false}},"stills":{"stills0":{"kind":"thumbnails","format":"png","size":{"width":64,"height":48},"layouts":[{"orientation":{"rotation":0,"mirrored":false},"scaled":{"width":64,"height":48},"crop":{"x":0,"y":0,"width":64,"height":48},"content":{"x":0,"y":0,"width":64,"height":48},"frame":{"width":64,"height":48},"marks":[]}],"colour":{"matrix":6,"primaries":1,"transfer":1,"full_range":false},"interval":"5","count":1}},"tasks":[{"cuts":[{"input":0,"start":"0","duration":"1","position":"0"}],"video":[{"encode":"video0","first":0,"stop":10},{"encode":"video1","first":0,"stop":10}],"stills":[{"encode":"stills0","first":0,"stop":1}],"audio":["audio0"],"weight":1.0}],"outputs":[{"index":0,"key":"publishing/a.mp4","container":"mp4","delivery":"file","segment_duration":null,"cuts":[{"input":0,"start":"0","duration":"1","position":"0"}],"video":"video0","audio":["audio0"],"stills":[],"colour_conversion":null,"warnings":[]},{"index":1,"key":"publishing/b","container":"ts","delivery":"hls3","segment_duration":"2","cuts":[{"input":0,"start":"0","duration":"1","position":"0"}],"video":"video1","audio":["audio0"],"stills":[{"encode":"stills0","prefix":"publishing/","name":"t{count}"}],"colour_conversion":null,"warnings":[]}],"failures":{}},"versions":{"short.mp4":"9905-1799067329007695850"}}', NULL, NULL, 1799067329613, 1799067329627, 'reelastic_json', 'reelastic', 1799067329628);
INSERT INTO dbos.operation_outputs VALUES ('1799067329593-pgw5k0', 2, 'encode', '[{"result":{"pieces":{"audio0":{"paths":["1f36517002f2d646/task-0/audio0.mp4"],"first":0,"count":22050,"delay":0},"video0":{"paths":["1f36517002f2d646/task-0/video0.mp4"],"first":0,"count":10,"delay":1},"video1":{"paths":["1f36517002f2d646/task-0/video1.mp4"],"first":0,"count":10,"delay":1},"stills0":{"paths":["1f36517002f2d646/task-0/stills0-0.png"],"first":0,"count":1,"delay":0}},"failures":{},"warnings":{}},"checksums":{"1f36517002f2d646/task-0/audio0.mp4":2966332302,"1f36517002f2d646/task-0/video0.mp4":2668403921,"1f36517002f2d646/task-0/video1.mp4":2668403921,"1f36517002f2d646/task-0/stills0-0.png":1070637506}}]', NULL, NULL, 1799067329629, 1799067329648, 'reelastic_json', 'reelastic', 1799067329649);
INSERT INTO dbos.operation_outputs VALUES ('1799067329816-itfzoj', 1, 'prepare', '{"order":{"job":{"Id":"1799067329816-itfzoj","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329816-itfzoj","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"long.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":{"Width":128,"Height":96,"FrameRate":"10","FileSize":192721,"DurationMillis":20000}}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"encoding/","Playlists":[],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329816,"StartTimeMillis":1799067329821,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329270-8feemg","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329270-8feemg","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":null,"Notifications":{"Progressing":"","Completed":"","Warning":"","Error":"arn:aws:sns:us-east-1:000000000000:unknown"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}},"failures":{},"plan":{"inputs":[{"container":"mov,mp4,m4a,3gp,3g2,mj2","size":192721,"origin":"0","seekable":true,"video":{"index":0,"codec":"h264","coded":{"width":128,"height":96},"visible":{"x":0,"y":0,"width":128,"height":96},"pixel_aspect":"1","coded_pixel_aspect":"1","orientation":{"rotation":0,"mirrored":false},"interlaced":false,"deinterlace":"flagged","colour":{"matrix":2,"primaries":2,"transfer":2,"full_range":false},"rate":"10","start":"0","lag":"0","end":"20","last_frame":"199/10","bit_rate":7346,"copyable":{"profile":"baseline","level":"1","reference_frames":1,"longest_gop":25}},"audio":[{"index":1,"codec":"aac","sample_rate":22050,"channels":1,"start":"0","end":"20","bit_rate":67027,"copyable":true}]}],"video":{"video0":{"codec":"H.264","size":{"width":128,"height":96},"rate":"10","frames":200,"bit_rate":64000,"source_bit_rate":7346,"source_bits_per_pixel":0.05978190104166667,"layouts":[{"orientation":{"rotation":0,"mirrored":false},"scaled":{"width":128,"height":96},"crop":{"x":0,"y":0,"width":128,"height":96},"content":{"x":0,"y":0,"width":128,"height":96},"frame":{"width":128,"height":96},"marks":[]}],"pixel_aspect":"1","pixel_format":"yuv420p","colour":{"matrix":6,"primaries":1,"transfer":1,"full_range":false},"untagged_matrix":null,"field_order":"progressive","profile":"main","level":"3","reference_frames":2,"max_bit_rate":null,"buffer_size":null,"quality":null,"gop":20,"fixed_gop":true,"segment_duration":null,"effort":"balanced","loops":null,"copy":false}},"audio":{"audio0":{"codec":"AAC","sample_rate":22050,"samples":441000,"mix":1,"pick":"all","bit_rate":64000,"profile":"AAC-LC","bit_depth":16,"signed":true,"copy":false}},"stills":{},"tasks":[{"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":[],"stills":[],"audio":["audio0"],"weight":0.9421162828190615},{"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":[{"encode":"video0","first":0,"stop":40}],"stills":[],"audio":[],"weight":0.011576748146768994},{"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":[{"encode":"video0","first":40,"stop":100}],"stills":[],"audio":[],"weight":0.01736511044370025},{"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":[{"encode":"video0","first":100,"stop":140}],"stills":[],"audio":[],"weight":0.011576748146768994},{"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":[{"encode":"video0","first":140,"stop":200}],"stills":[],"audio":[],"weight":0.01736511044370025}],"outputs":[{"index":0,"key":"encoding/a.mp4","container":"mp4","delivery":"file","segment_duration":null,"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":"video0","audio":["audio0"],"stills":[],"colour_conversion":null,"warnings":[]}],"failures":{}},"versions":{"long.mp4":"192721-1799067329159695850"}}', NULL, NULL, 1799067329837, 1799067329847, 'reelastic_json', 'reelastic', 1799067329848);
INSERT INTO dbos.queues VALUES ('4ac25b7d-8e61-4d6d-a984-371ec5a6bc4e', 'jobs', NULL, NULL, NULL, NULL, true, false, 5, 1799067328937, 1799067328935, 'reelastic', NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_input VALUES ('1799067329294-mt0pt9', '{"args":[{"job":{"Id":"1799067329294-mt0pt9","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329294-mt0pt9","PipelineId":"1799067329264-grhyzu","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":{"Mode":"aes-ctr","Key":null,"KeyMd5":null,"InitializationVector":null},"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"complete/","Playlists":[],"Status":"Progressing","UserMetadata":{"reelastic:idempotency-key":"once"},"Timing":{"SubmitTimeMillis":1799067329294,"StartTimeMillis":1799067329309,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329264-grhyzu","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329264-grhyzu","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":"arn:aws:kms:us-east-1:000000000000:key/media","Notifications":{"Progressing":"arn:aws:sns:us-east-1:000000000000:app","Completed":"arn:aws:sns:us-east-1:000000000000:app","Warning":"arn:aws:sns:us-east-1:000000000000:app","Error":"arn:aws:sns:us-east-1:000000000000:app"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}}],"kwargs":{}}', 1799067329319);
INSERT INTO dbos.workflow_input VALUES ('1799067329508-g2urk8', '{"args":[{"job":{"Id":"1799067329508-g2urk8","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329508-g2urk8","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"missing.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null},{"Key":"b","ThumbnailPattern":"t{count}","ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329258-gwnk16","SegmentDuration":"2.0","Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"2","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"error/","Playlists":[{"Name":"all","Format":"HLSv3","OutputKeys":["b"],"HlsContentProtection":null,"PlayReadyDrm":null,"Status":"Progressing","StatusDetail":null}],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329508,"StartTimeMillis":1799067329514,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329270-8feemg","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329270-8feemg","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":null,"Notifications":{"Progressing":"","Completed":"","Warning":"","Error":"arn:aws:sns:us-east-1:000000000000:unknown"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"},"1799067329258-gwnk16":{"Id":"1799067329258-gwnk16","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329258-gwnk16","Name":"tiny","Description":null,"Container":"ts","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}}],"kwargs":{}}', 1799067329518);
INSERT INTO dbos.workflow_input VALUES ('1799067329593-pgw5k0', '{"args":[{"job":{"Id":"1799067329593-pgw5k0","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329593-pgw5k0","PipelineId":"1799067329264-grhyzu","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":{"Mode":"aes-ctr","Key":null,"KeyMd5":null,"InitializationVector":null},"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null},{"Key":"b","ThumbnailPattern":"t{count}","ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329258-gwnk16","SegmentDuration":"2.0","Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"2","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"publishing/","Playlists":[{"Name":"all","Format":"HLSv3","OutputKeys":["b"],"HlsContentProtection":null,"PlayReadyDrm":null,"Status":"Progressing","StatusDetail":null}],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329593,"StartTimeMillis":1799067329599,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329264-grhyzu","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329264-grhyzu","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":"arn:aws:kms:us-east-1:000000000000:key/media","Notifications":{"Progressing":"arn:aws:sns:us-east-1:000000000000:app","Completed":"arn:aws:sns:us-east-1:000000000000:app","Warning":"arn:aws:sns:us-east-1:000000000000:app","Error":"arn:aws:sns:us-east-1:000000000000:app"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"},"1799067329258-gwnk16":{"Id":"1799067329258-gwnk16","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329258-gwnk16","Name":"tiny","Description":null,"Container":"ts","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}}],"kwargs":{}}', 1799067329603);
INSERT INTO dbos.workflow_input VALUES ('1799067329699-cyfbz8', '{"args":[{"job":{"Id":"1799067329699-cyfbz8","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329699-cyfbz8","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"starting/","Playlists":[],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329699,"StartTimeMillis":1799067329704,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329270-8feemg","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329270-8feemg","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":null,"Notifications":{"Progressing":"","Completed":"","Warning":"","Error":"arn:aws:sns:us-east-1:000000000000:unknown"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}}],"kwargs":{}}', 1799067329707);
INSERT INTO dbos.workflow_input VALUES ('1799067329755-pcwda7', '{"args":[{"job":{"Id":"1799067329755-pcwda7","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329755-pcwda7","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"stopping/","Playlists":[],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329755,"StartTimeMillis":1799067329760,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329270-8feemg","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329270-8feemg","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":null,"Notifications":{"Progressing":"","Completed":"","Warning":"","Error":"arn:aws:sns:us-east-1:000000000000:unknown"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}}],"kwargs":{}}', 1799067329763);
INSERT INTO dbos.workflow_input VALUES ('1799067329816-itfzoj', '{"args":[{"job":{"Id":"1799067329816-itfzoj","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329816-itfzoj","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"long.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"encoding/","Playlists":[],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329816,"StartTimeMillis":1799067329821,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329270-8feemg","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329270-8feemg","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":null,"Notifications":{"Progressing":"","Completed":"","Warning":"","Error":"arn:aws:sns:us-east-1:000000000000:unknown"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}}],"kwargs":{}}', 1799067329825);
INSERT INTO dbos.workflow_output VALUES ('1799067329294-mt0pt9', 'null', NULL, 1799067329478);
INSERT INTO dbos.workflow_output VALUES ('1799067329508-g2urk8', 'null', NULL, 1799067329541);
INSERT INTO dbos.workflow_status VALUES ('1799067329294-mt0pt9', 'SUCCESS', 'job', NULL, NULL, NULL, NULL, NULL, NULL, '2f1d839676b34f2da903994f1b756973', 1799067329318, 1799067329478, '1', NULL, NULL, NULL, 1, 'jobs', NULL, NULL, NULL, 1799067329323, NULL, 0, NULL, NULL, NULL, NULL, 'reelastic_json', NULL, false, false, 1799067329478, 'null', NULL, NULL, false, 'reelastic', '78e25dca-5358-4f26-8a68-0f85f4d66d67', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('1799067329508-g2urk8', 'SUCCESS', 'job', NULL, NULL, NULL, NULL, NULL, NULL, '2f1d839676b34f2da903994f1b756973', 1799067329517, 1799067329541, '1', NULL, NULL, NULL, 1, 'jobs', NULL, NULL, NULL, 1799067329521, NULL, 0, NULL, NULL, NULL, NULL, 'reelastic_json', NULL, false, false, 1799067329541, 'null', NULL, NULL, false, 'reelastic', '4840bdef-2f79-4caa-8afe-bbd31553bac0', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('1799067329593-pgw5k0', 'PENDING', 'job', NULL, NULL, NULL, NULL, NULL, NULL, '2f1d839676b34f2da903994f1b756973', 1799067329603, 1799067329607, '1', NULL, NULL, NULL, 1, 'jobs', NULL, NULL, NULL, 1799067329607, NULL, 0, NULL, NULL, '7fa87b6d-69d9-4e46-914a-c2fa8bbd459a', NULL, 'reelastic_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'reelastic', 'a73de295-8121-481e-a521-519ab403f015', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('1799067329699-cyfbz8', 'PENDING', 'job', NULL, NULL, NULL, NULL, NULL, NULL, '2f1d839676b34f2da903994f1b756973', 1799067329707, 1799067329711, '1', NULL, NULL, NULL, 1, 'jobs', NULL, NULL, NULL, 1799067329711, NULL, 0, NULL, NULL, 'b78ce770-fd82-4640-8ebd-14637284cfde', NULL, 'reelastic_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'reelastic', 'b5875ad3-e9d5-4397-99cf-ce0c04d6c4c8', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('1799067329755-pcwda7', 'PENDING', 'job', NULL, NULL, NULL, NULL, NULL, NULL, '2f1d839676b34f2da903994f1b756973', 1799067329763, 1799067329767, '1', NULL, NULL, NULL, 1, 'jobs', NULL, NULL, NULL, 1799067329767, NULL, 0, NULL, NULL, '1319a91a-4034-44d8-a0f9-116a78b85527', NULL, 'reelastic_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'reelastic', '41b9af1c-82c7-4181-a116-3a7eeacad79d', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('1799067329816-itfzoj', 'PENDING', 'job', NULL, NULL, NULL, NULL, NULL, NULL, '2f1d839676b34f2da903994f1b756973', 1799067329824, 1799067329830, '1', NULL, NULL, NULL, 1, 'jobs', NULL, NULL, NULL, 1799067329830, NULL, 0, NULL, NULL, '5903b775-094b-4545-ad1f-0f2c13510a72', NULL, 'reelastic_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'reelastic', '8ed5bbcb-ef5a-4d3a-8b2d-5ccaf3eb05d2', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.access_keys VALUES ('RLSTJ3G3HAYCQCG643SD', 'limited', 'dbde51bef9f1f1855a128f693256893dc7235cef', '["CancelJob","CreateJob","ListJobsByStatus","CreatePreset","UpdatePipelineStatus","ReadPreset","DeletePipeline","ReadJob","ReadPipeline","ListPipelines","ListJobsByPipeline","ListPresets"]', '["1799067329264-grhyzu"]', 1799067330435, NULL);
INSERT INTO public.access_keys VALUES ('RLST5E7HMQ6O6UFQUGW4', '', '81b261def37c9d0428fe35051346a861f401506e', NULL, NULL, 1799067330961, 1799067331409);
INSERT INTO public.alembic_version VALUES ('0001');
INSERT INTO public.chunks VALUES ('1799067329816-itfzoj', 1, 0.011576748146768994, NULL, 0, NULL);
INSERT INTO public.chunks VALUES ('1799067329816-itfzoj', 3, 0.011576748146768994, NULL, 0, NULL);
INSERT INTO public.chunks VALUES ('1799067329816-itfzoj', 0, 0.9421162828190615, '2f1d839676b34f2da903994f1b756973', 1, '{"encoded":{"result":{"pieces":{"audio0":{"paths":["8ec86fd13f6aac15/task-0/audio0.mp4"],"first":0,"count":441000,"delay":0}},"failures":{},"warnings":{}},"checksums":{"8ec86fd13f6aac15/task-0/audio0.mp4":2283770134}},"failure":null}');
INSERT INTO public.chunks VALUES ('1799067329816-itfzoj', 2, 0.01736511044370025, '2f1d839676b34f2da903994f1b756973', 0, NULL);
INSERT INTO public.chunks VALUES ('1799067329816-itfzoj', 4, 0.01736511044370025, '2f1d839676b34f2da903994f1b756973', 0, NULL);
INSERT INTO public.counters VALUES ('jobs_completed', '["1799067329264-grhyzu"]', 1);
INSERT INTO public.counters VALUES ('output_seconds', '["1799067329264-grhyzu","sd"]', 1);
INSERT INTO public.counters VALUES ('outputs', '["1799067329264-grhyzu","sd"]', 1);
INSERT INTO public.counters VALUES ('transcoded_seconds', '["1799067329264-grhyzu"]', 1);
INSERT INTO public.counters VALUES ('transcoding_seconds', '["1799067329264-grhyzu"]', 0.156);
INSERT INTO public.counters VALUES ('job_errors', '["1799067329270-8feemg","1001"]', 1);
INSERT INTO public.counters VALUES ('job_errors', '["1799067329270-8feemg","3001"]', 1);
INSERT INTO public.counters VALUES ('jobs_errored', '["1799067329270-8feemg"]', 1);
INSERT INTO public.counters VALUES ('jobs_canceled', '["1799067329274-4o96zb"]', 1);
INSERT INTO public.counters VALUES ('jobs_started', '["1799067329264-grhyzu"]', 2);
INSERT INTO public.counters VALUES ('standby_seconds', '["1799067329264-grhyzu"]', 0.020999999999999998);
INSERT INTO public.counters VALUES ('jobs_started', '["1799067329270-8feemg"]', 4);
INSERT INTO public.counters VALUES ('standby_seconds', '["1799067329270-8feemg"]', 0.021);
INSERT INTO public.installation VALUES ('master_key', '498c5793b842112e97e8194ba229b5040f1a39f09dc1ca9d4a533a6d441b27be');
INSERT INTO public.installation VALUES ('signing_key', '-----BEGIN CERTIFICATE-----
MIIC0jCCAbqgAwIBAgIUYI98jnontTAvuMdV6EB8Pfr+PM4wDQYJKoZIhvcNAQEL
BQAwIjEgMB4GA1UEAwwXUmVlbGFzdGljIG5vdGlmaWNhdGlvbnMwIBcNMjcwMTAz
MTI1NTI5WhgPMjEyNjEyMTExMjU1MjlaMCIxIDAeBgNVBAMMF1JlZWxhc3RpYyBu
b3RpZmljYXRpb25zMIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8AMIIBCgKCAQEAl5X5
3cvG40+F2Dqmrjxb5tl1JFDf1AsxvI6/rvlG+0W79B1DirzEU97JQrGdA8taybIn
JJVypC7wcDho5lTg/k9VFwUZ8lWBb3M6QnFUppdwrFWiHBOl22FKEqmCimUduYtT
c8oHHXL0OCN6Z/z3zIbJCAXG+JMMdIh2kqc2IcJascTbmIExLbK5WeXQbZPbTas3
yQ6tpDFQvIAZ4BYqVa09ZrHSm7Xhvx4zbcpx7XXMoBuadOLFZqnOVMpDncfDX6w3
HMqBF99gli73JXKYC4pUfjRp6idUU7iyA6FWJPRd81CmTrp7OL0Z1UkYwCi9nyne
x0GbFJDAPtIih6WsxQIDAQABMA0GCSqGSIb3DQEBCwUAA4IBAQCIRJa/1DL6MLCw
nD4VEn1x6gCKeNVOdO3FqbsID5tYxil31tZItscZAZMT0ZLzDSWbQcQezNO6Q0dI
fAX7tXAehIUqdo5SwXSlGqvsV9w51LRWRKzUPSgha+YL65nNcnffLdX5L5U3fULn
L03q94VRGmevxWFSFcjEFVm1FM2gWwLsM/w4sjkiSysaRJyEQdq1Rv/Zh4jGVCpH
JPObCbFyRP8seK7NjkWaEaW9Y8HGRLum/mbDYDXzzG/UBLKpxZATZEBaUiV2hc52
ViRrNKndftVsl5OC/AmUkzkzBIipTEJdwIh/SRAgcTND7tlYoi5eJ2uqiGtBcZ45
I4GdVub0
-----END CERTIFICATE-----
-----BEGIN ENCRYPTED PRIVATE KEY-----
MIIFNTBfBgkqhkiG9w0BBQ0wUjAxBgkqhkiG9w0BBQwwJAQQ+JqQLZLTDLQY39ew
GTTJWgICCAAwDAYIKoZIhvcNAgkFADAdBglghkgBZQMEASoEEE2munFRSYxAOXvQ
vZxKqfMEggTQj8KX8bCWpa3WdLawmBjFeRmPksDLpDclB9REsTe+srRIMLv+18Fs
YvVAG5tisMjVTXfeXAaAZ62hvC6soKwjQlvbQKTTVlCkEs6quiTNE61Xs1SGyn0v
eKYKZA/Xnt8JR7o0Mozl3g3/J8GWhx9lL0W7dYMFweONl528UqNpy1Q3VVF9Q3X8
BqOuLd/V4b3J32YkUrcEUQfRf2jYEEBgnOB9yKQ9m6Zf2enBQdpzM9VFOdqmqHpp
GUAAbL+UmRj2EbmhXHCedM/6ew99HqXSU3ifjdKrnfrUKBIr7hUicLxzqPFOav0P
q7txqb+NLY0YJ8QL3tiTkumb7m1ifupDxJAeEz+p2Rd99jyVJtv/JQbshv0bM/RM
4gheMUJ9ySDs9snO4LysfAaRIHzNz4YqLsaMTRyi7YQzdCzYByjtPP7R2mN8o5RT
i8aQ0X3cT1rKyswY8r/NckDDEog6X8PQprcSMGHtd1bsMOVVQl97OEbFRbUgggeM
9vdiRqj31Q28KT5CywwXhpd5KgB3mw9d7oChEuYixMKhH/fcWGMX3IFjgqmwnhvC
3VnTmmRn+ofs66s3MjVx8r+bwRTC0vWoQp1Ga7JGyzBdBcjXmvEc7WQhTTz1aJLk
G9DN84k3Ek+nlS0lafuQZL3bsKqVrveb5gosPBVJoWnuULL7jXfH+ekx36epujji
NREbioMVD2WCY/2waF6cgzqQwRuvh7MNpZ24sJebLweB50n5tkV7eW/rNMUddAqk
5eKbWnT5x3lDKtSUEWOv+SwzsAkHJxVWxf4g+AGpghlvbAqVdiszHEIVUDNPqGki
wwJpgbuAMvHwVHagse6aJrN2bllURILXHGHfZDUxIPNLbEvUIsZl0BPz5yLndWUB
wqGdX2vW71dHiYbrVcezbtnGDVQf+BLwsVkofml6WHqcO7ttRUqreCPWE/kfLCXq
h4BlXX3ts8qVg9bv9NuL6Z4SOwzlZpVoS6weNwdSReB8GVXlK1r8UgTL684Lx9dw
Bp6ksnXaEqGf+UEgjOAv9OYPrF1KV0XoemupmfsvbDo6ij1c4pntfSM9HNQVDf1T
lArN1G9QbIOW4E+vxyrmFEq4CXCNLN+CZ4AFqtgW1kOH2F+dLgLR+/DT4YpgfkDb
8qMcyovyxcW/lXMguAsICSS3PBUm5tKxUJvyQkEsdB8x/SepcyRzp6TNvRSTCJj5
M3sxB38SZPt/TE+kZ5qXCe1oGKVQbL0mt92hBJK67xyXKwz2s7/d6lD7CmnrV0Uy
xAwOIXz+ooZU1b71+thKLt41GXd0WoUujjIC+yjB/MqmnTf1eFnk+U1IsVGVebcs
/gBCPC90XwhIwHGqniMdOyGIDx6IlsriUiHm+BSTSc0EdRrHwS2CdZeD4FNI4k0s
mT8voYYYS+DT/1CBrpAkdhTH1AZO5nxULIRyEYwqRr/Bh2wlVQtfhDcwARY/YFSa
UwbftAJVQ8gXziGEB8TV7QGZKu+GTWiy1srjSnno+Ky8GQm41uWC/IpUEDq51asR
kMBxzlWSGzU6GIVvsry/FpxJbHQ0JktzFrCWCsXox8VUS+DqKGTazuK6dEWmSUEV
QVfh46Z8UPweKWVe45gaRDfMpz/wddwAPjqfVWj7YhlD30A9UfteR8g=
-----END ENCRYPTED PRIVATE KEY-----
');
INSERT INTO public.jobs VALUES (1, '1799067329294-mt0pt9', '1799067329264-grhyzu', 'Complete', 0, 1799067329465, false, true, NULL, '\x114ef862cc5ec805b5380a990be615ae', '\x1d2e02062e72abc6ad8897bff87d1234', '{"Id":"1799067329294-mt0pt9","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329294-mt0pt9","PipelineId":"1799067329264-grhyzu","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":{"Width":128,"Height":96,"FrameRate":"10","FileSize":9905,"DurationMillis":1000}}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":{"Mode":"aes-ctr","Key":"t8gcFkb6hpBrsWNcQqczL+eRKZBZduegROWZSbQYCXq0dShi0sA0H1sdFYM=","KeyMd5":"VlxGWIW+sCMqohmC3VCmbQ==","InitializationVector":"ImqxKEYxBfGJpZpW9Q5qrw=="},"Id":"1","Status":"Complete","StatusDetail":null,"Duration":1,"Width":128,"Height":96,"FrameRate":"10","FileSize":7186,"DurationMillis":1000,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"complete/","Playlists":[],"Status":"Complete","UserMetadata":{"reelastic:idempotency-key":"once"},"Timing":{"SubmitTimeMillis":1799067329294,"StartTimeMillis":1799067329309,"FinishTimeMillis":1799067329465},"Progress":null}', '{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}');
INSERT INTO public.jobs VALUES (2, '1799067329508-g2urk8', '1799067329270-8feemg', 'Error', 0, 1799067329535, false, false, NULL, '\x3a7ec5f6f50e44c7622ea798fc267762', '\x90a9e6478b7770241668bc057a242fc0', '{"Id":"1799067329508-g2urk8","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329508-g2urk8","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"missing.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Error","StatusDetail":"3001 da1efe03-e41c-4c05-8111-b4ccfba9125a: The specified object does not exist in the specified S3 bucket: bucket=in, key=missing.mp4.","Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null},{"Key":"b","ThumbnailPattern":"t{count}","ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329258-gwnk16","SegmentDuration":"2.0","Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"2","Status":"Error","StatusDetail":"3001 94dbfa9e-1098-42af-a83d-031ef88b602d: The specified object does not exist in the specified S3 bucket: bucket=in, key=missing.mp4.","Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"error/","Playlists":[{"Name":"all","Format":"HLSv3","OutputKeys":["b"],"HlsContentProtection":null,"PlayReadyDrm":null,"Status":"Error","StatusDetail":"1001 742273de-f347-4a89-80a3-5fd27b3cde7f: Amazon Elastic Transcoder could not generate the playlist because it encountered an error with one or more of the playlists dependencies."}],"Status":"Error","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329508,"StartTimeMillis":1799067329514,"FinishTimeMillis":1799067329535},"Progress":null}', '{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"},"1799067329258-gwnk16":{"Id":"1799067329258-gwnk16","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329258-gwnk16","Name":"tiny","Description":null,"Container":"ts","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}');
INSERT INTO public.jobs VALUES (3, '1799067329569-kdl73p', '1799067329274-4o96zb', 'Canceled', 0, 1799067329574, false, false, NULL, '\x85764b9e5ed261a1ae27efce0d25f5fa', '\xff20fd33b3305a6f025ba223e9ec325f', '{"Id":"1799067329569-kdl73p","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329569-kdl73p","PipelineId":"1799067329274-4o96zb","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Canceled","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"canceled/","Playlists":[],"Status":"Canceled","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329569,"StartTimeMillis":null,"FinishTimeMillis":1799067329574},"Progress":null}', '{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}');
INSERT INTO public.jobs VALUES (7, '1799067329699-cyfbz8', '1799067329270-8feemg', 'Progressing', 0, NULL, false, false, NULL, '\x50270e124ede85ce21a622938c5bf355', '\x3deb4ebaa265584715546993e99efaf9', '{"Id":"1799067329699-cyfbz8","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329699-cyfbz8","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"starting/","Playlists":[],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329699,"StartTimeMillis":1799067329704,"FinishTimeMillis":null},"Progress":null}', '{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}');
INSERT INTO public.jobs VALUES (4, '1799067329580-4212l1', '1799067329274-4o96zb', 'Submitted', 0, NULL, false, false, NULL, '\x60117054d2754ef1fc008df1a7f72c90', '\xca0f7ba272796accdfa8c482951dabc7', '{"Id":"1799067329580-4212l1","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329580-4212l1","PipelineId":"1799067329274-4o96zb","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Submitted","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"queued/","Playlists":[],"Status":"Submitted","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329580,"StartTimeMillis":null,"FinishTimeMillis":null},"Progress":null}', '{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}');
INSERT INTO public.jobs VALUES (5, '1799067329587-vutkd5', '1799067329274-4o96zb', 'Submitted', 5, NULL, false, false, NULL, '\xe0b8710a9c0704138cb68a720b6151c2', '\x41c57fd55d47d40e44c1eb6dc24d6507', '{"Id":"1799067329587-vutkd5","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329587-vutkd5","PipelineId":"1799067329274-4o96zb","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":{"Mode":"aes-ctr","Key":"t8gcFkb6hpBrsWNcQqczL+eRKZBZduegROWZSbQYCXq0dShi0sA0H1sdFYM=","KeyMd5":"VlxGWIW+sCMqohmC3VCmbQ==","InitializationVector":"ImqxKEYxBfGJpZpW9Q5qrw=="},"Id":"1","Status":"Submitted","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"urgent/","Playlists":[],"Status":"Submitted","UserMetadata":{"reelastic:priority":"5"},"Timing":{"SubmitTimeMillis":1799067329587,"StartTimeMillis":null,"FinishTimeMillis":null},"Progress":null}', '{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}');
INSERT INTO public.jobs VALUES (9, '1799067329816-itfzoj', '1799067329270-8feemg', 'Progressing', 0, NULL, false, false, NULL, '\xa6f96f4a5f460e60c97d3e080bcc092b', '\x34e978d8ba21a1c6f26f37c9c6d27f60', '{"Id":"1799067329816-itfzoj","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329816-itfzoj","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"long.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"encoding/","Playlists":[],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329816,"StartTimeMillis":1799067329821,"FinishTimeMillis":null},"Progress":null}', '{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}');
INSERT INTO public.jobs VALUES (6, '1799067329593-pgw5k0', '1799067329264-grhyzu', 'Progressing', 0, NULL, false, true, NULL, '\x9f7a8a821d8ca19dba721ad8546fa20c', '\xa4e68932079717478355c51b61d29dfb', '{"Id":"1799067329593-pgw5k0","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329593-pgw5k0","PipelineId":"1799067329264-grhyzu","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":{"Mode":"aes-ctr","Key":null,"KeyMd5":null,"InitializationVector":null},"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null},{"Key":"b","ThumbnailPattern":"t{count}","ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329258-gwnk16","SegmentDuration":"2.0","Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"2","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"publishing/","Playlists":[{"Name":"all","Format":"HLSv3","OutputKeys":["b"],"HlsContentProtection":null,"PlayReadyDrm":null,"Status":"Progressing","StatusDetail":null}],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329593,"StartTimeMillis":1799067329599,"FinishTimeMillis":null},"Progress":null}', '{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"},"1799067329258-gwnk16":{"Id":"1799067329258-gwnk16","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329258-gwnk16","Name":"tiny","Description":null,"Container":"ts","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}');
INSERT INTO public.jobs VALUES (8, '1799067329755-pcwda7', '1799067329270-8feemg', 'Progressing', 0, NULL, true, false, NULL, '\xa01c33788490b287ce4124c69c3ac0a7', '\x6bb7a6e9744df3a9347036ca5a65a55b', '{"Id":"1799067329755-pcwda7","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329755-pcwda7","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"short.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":null}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"stopping/","Playlists":[],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329755,"StartTimeMillis":1799067329760,"FinishTimeMillis":null},"Progress":null}', '{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}');
INSERT INTO public.outbox VALUES (1, '4919b686-a59b-5e94-a6e1-2fdfb76049d7', '1799067329294-mt0pt9', '1799067329264-grhyzu', 'arn:aws:sns:us-east-1:000000000000:app', '127.0.0.1:35981', 'PROGRESSING', '{"id":"4919b686-a59b-5e94-a6e1-2fdfb76049d7","job_id":"1799067329294-mt0pt9","topic":"arn:aws:sns:us-east-1:000000000000:app","role":"arn:aws:iam::000000000000:role/transcoder","state":"PROGRESSING","subject":"Amazon Elastic Transcoder has scheduled job 1799067329294-mt0pt9 for transcoding.","message":"{\n  \"state\" : \"PROGRESSING\",\n  \"version\" : \"2012-09-25\",\n  \"jobId\" : \"1799067329294-mt0pt9\",\n  \"pipelineId\" : \"1799067329264-grhyzu\",\n  \"input\" : {\n    \"key\" : \"short.mp4\"\n  },\n  \"inputCount\" : 1,\n  \"outputKeyPrefix\" : \"complete/\",\n  \"outputs\" : [ {\n    \"id\" : \"1\",\n    \"presetId\" : \"1799067329252-7qwziy\",\n    \"key\" : \"a.mp4\",\n    \"status\" : \"Progressing\"\n  } ],\n  \"userMetadata\" : {\n    \"reelastic:idempotency-key\" : \"once\"\n  }\n}","timestamp":"2027-01-04T12:55:29.313Z"}', 1799067329313, 3, 1799067329455, 1799067335666, 'The endpoint answered HTTP 500.', NULL);
INSERT INTO public.outbox VALUES (2, 'b5db6354-750a-5a61-9be5-260ad027c345', '1799067329294-mt0pt9', '1799067329264-grhyzu', 'arn:aws:sns:us-east-1:000000000000:app', '127.0.0.1:35981', 'COMPLETED', '{"id":"b5db6354-750a-5a61-9be5-260ad027c345","job_id":"1799067329294-mt0pt9","topic":"arn:aws:sns:us-east-1:000000000000:app","role":"arn:aws:iam::000000000000:role/transcoder","state":"COMPLETED","subject":"Amazon Elastic Transcoder has finished transcoding job 1799067329294-mt0pt9.","message":"{\n  \"state\" : \"COMPLETED\",\n  \"version\" : \"2012-09-25\",\n  \"jobId\" : \"1799067329294-mt0pt9\",\n  \"pipelineId\" : \"1799067329264-grhyzu\",\n  \"input\" : {\n    \"key\" : \"short.mp4\"\n  },\n  \"inputCount\" : 1,\n  \"outputKeyPrefix\" : \"complete/\",\n  \"outputs\" : [ {\n    \"id\" : \"1\",\n    \"presetId\" : \"1799067329252-7qwziy\",\n    \"key\" : \"a.mp4\",\n    \"status\" : \"Complete\",\n    \"duration\" : 1,\n    \"width\" : 128,\n    \"height\" : 96\n  } ],\n  \"userMetadata\" : {\n    \"reelastic:idempotency-key\" : \"once\"\n  }\n}","timestamp":"2027-01-04T12:55:29.469Z"}', 1799067329469, 0, NULL, 1799067335666, NULL, NULL);
INSERT INTO public.outbox VALUES (3, 'e5634c27-df00-5875-aa0f-d0f7d20599fa', '1799067329508-g2urk8', '1799067329270-8feemg', 'arn:aws:sns:us-east-1:000000000000:unknown', 'nowhere', 'ERROR', '{"id":"e5634c27-df00-5875-aa0f-d0f7d20599fa","job_id":"1799067329508-g2urk8","topic":"arn:aws:sns:us-east-1:000000000000:unknown","role":"arn:aws:iam::000000000000:role/transcoder","state":"ERROR","subject":"The Amazon Elastic Transcoder job 1799067329508-g2urk8 has failed.","message":"{\n  \"state\" : \"ERROR\",\n  \"version\" : \"2012-09-25\",\n  \"jobId\" : \"1799067329508-g2urk8\",\n  \"pipelineId\" : \"1799067329270-8feemg\",\n  \"input\" : {\n    \"key\" : \"missing.mp4\"\n  },\n  \"inputCount\" : 1,\n  \"outputKeyPrefix\" : \"error/\",\n  \"outputs\" : [ {\n    \"id\" : \"1\",\n    \"presetId\" : \"1799067329252-7qwziy\",\n    \"key\" : \"a.mp4\",\n    \"status\" : \"Error\",\n    \"statusDetail\" : \"3001 da1efe03-e41c-4c05-8111-b4ccfba9125a: The specified object does not exist in the specified S3 bucket: bucket=in, key=missing.mp4.\",\n    \"errorCode\" : 3001\n  }, {\n    \"id\" : \"2\",\n    \"presetId\" : \"1799067329258-gwnk16\",\n    \"key\" : \"b\",\n    \"thumbnailPattern\" : \"t{count}\",\n    \"segmentDuration\" : 2.0,\n    \"status\" : \"Error\",\n    \"statusDetail\" : \"3001 94dbfa9e-1098-42af-a83d-031ef88b602d: The specified object does not exist in the specified S3 bucket: bucket=in, key=missing.mp4.\",\n    \"errorCode\" : 3001\n  } ],\n  \"playlists\" : [ {\n    \"name\" : \"all\",\n    \"format\" : \"HLSv3\",\n    \"outputKeys\" : [ \"b\" ],\n    \"status\" : \"Error\",\n    \"statusDetail\" : \"1001 742273de-f347-4a89-80a3-5fd27b3cde7f: Amazon Elastic Transcoder could not generate the playlist because it encountered an error with one or more of the playlists dependencies.\"\n  } ]\n}","timestamp":"2027-01-04T12:55:29.537Z"}', 1799067329537, 1, 1799067329545, NULL, 'The topic leads nowhere: give it an address in REELASTIC_TOPICS, or set REELASTIC_SNS.', NULL);
INSERT INTO public.outbox VALUES (4, '39e94942-edb7-5479-8daa-32f6c4135205', '1799067329593-pgw5k0', '1799067329264-grhyzu', 'arn:aws:sns:us-east-1:000000000000:app', '127.0.0.1:35981', 'PROGRESSING', '{"id":"39e94942-edb7-5479-8daa-32f6c4135205","job_id":"1799067329593-pgw5k0","topic":"arn:aws:sns:us-east-1:000000000000:app","role":"arn:aws:iam::000000000000:role/transcoder","state":"PROGRESSING","subject":"Amazon Elastic Transcoder has scheduled job 1799067329593-pgw5k0 for transcoding.","message":"{\n  \"state\" : \"PROGRESSING\",\n  \"version\" : \"2012-09-25\",\n  \"jobId\" : \"1799067329593-pgw5k0\",\n  \"pipelineId\" : \"1799067329264-grhyzu\",\n  \"input\" : {\n    \"key\" : \"short.mp4\"\n  },\n  \"inputCount\" : 1,\n  \"outputKeyPrefix\" : \"publishing/\",\n  \"outputs\" : [ {\n    \"id\" : \"1\",\n    \"presetId\" : \"1799067329252-7qwziy\",\n    \"key\" : \"a.mp4\",\n    \"status\" : \"Progressing\"\n  }, {\n    \"id\" : \"2\",\n    \"presetId\" : \"1799067329258-gwnk16\",\n    \"key\" : \"b\",\n    \"thumbnailPattern\" : \"t{count}\",\n    \"segmentDuration\" : 2.0,\n    \"status\" : \"Progressing\"\n  } ],\n  \"playlists\" : [ {\n    \"name\" : \"all\",\n    \"format\" : \"HLSv3\",\n    \"outputKeys\" : [ \"b\" ],\n    \"status\" : \"Progressing\"\n  } ]\n}","timestamp":"2027-01-04T12:55:29.601Z"}', 1799067329601, 3, 1799067329624, 1799067335451, 'The endpoint answered HTTP 500.', NULL);
INSERT INTO public.pipelines VALUES ('1799067329264-grhyzu', false, 0, '{"Id":"1799067329264-grhyzu","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329264-grhyzu","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":"arn:aws:kms:us-east-1:000000000000:key/media","Notifications":{"Progressing":"arn:aws:sns:us-east-1:000000000000:app","Completed":"arn:aws:sns:us-east-1:000000000000:app","Warning":"arn:aws:sns:us-east-1:000000000000:app","Error":"arn:aws:sns:us-east-1:000000000000:app"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}}');
INSERT INTO public.pipelines VALUES ('1799067329274-4o96zb', true, 2, '{"Id":"1799067329274-4o96zb","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329274-4o96zb","Name":"test","Status":"Paused","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":"arn:aws:kms:us-east-1:000000000000:key/media","Notifications":{"Progressing":"","Completed":"","Warning":"","Error":""},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}}');
INSERT INTO public.pipelines VALUES ('1799067329270-8feemg', false, 0, '{"Id":"1799067329270-8feemg","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329270-8feemg","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":null,"Notifications":{"Progressing":"","Completed":"","Warning":"","Error":"arn:aws:sns:us-east-1:000000000000:unknown"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}}');
INSERT INTO public.plans VALUES ('1799067329816-itfzoj', '{"order":{"job":{"Id":"1799067329816-itfzoj","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:job/1799067329816-itfzoj","PipelineId":"1799067329270-8feemg","Input":null,"Inputs":[{"Key":"long.mp4","FrameRate":null,"Resolution":null,"AspectRatio":null,"Interlaced":null,"Container":null,"Encryption":null,"TimeSpan":null,"InputCaptions":null,"DetectedProperties":{"Width":128,"Height":96,"FrameRate":"10","FileSize":192721,"DurationMillis":20000}}],"Output":null,"Outputs":[{"Key":"a.mp4","ThumbnailPattern":null,"ThumbnailEncryption":null,"Rotate":null,"PresetId":"1799067329252-7qwziy","SegmentDuration":null,"Watermarks":[],"AlbumArt":null,"Composition":null,"Captions":null,"Encryption":null,"Id":"1","Status":"Progressing","StatusDetail":null,"Duration":null,"Width":null,"Height":null,"FrameRate":null,"FileSize":null,"DurationMillis":null,"AppliedColorSpaceConversion":null}],"OutputKeyPrefix":"encoding/","Playlists":[],"Status":"Progressing","UserMetadata":null,"Timing":{"SubmitTimeMillis":1799067329816,"StartTimeMillis":1799067329821,"FinishTimeMillis":null},"Progress":null},"pipeline":{"Id":"1799067329270-8feemg","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:pipeline/1799067329270-8feemg","Name":"test","Status":"Active","InputBucket":"in","OutputBucket":"out","Role":"arn:aws:iam::000000000000:role/transcoder","AwsKmsKeyArn":null,"Notifications":{"Progressing":"","Completed":"","Warning":"","Error":"arn:aws:sns:us-east-1:000000000000:unknown"},"ContentConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]},"ThumbnailConfig":{"Bucket":"out","StorageClass":null,"Permissions":[]}},"presets":{"1799067329252-7qwziy":{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}}},"failures":{},"plan":{"inputs":[{"container":"mov,mp4,m4a,3gp,3g2,mj2","size":192721,"origin":"0","seekable":true,"video":{"index":0,"codec":"h264","coded":{"width":128,"height":96},"visible":{"x":0,"y":0,"width":128,"height":96},"pixel_aspect":"1","coded_pixel_aspect":"1","orientation":{"rotation":0,"mirrored":false},"interlaced":false,"deinterlace":"flagged","colour":{"matrix":2,"primaries":2,"transfer":2,"full_range":false},"rate":"10","start":"0","lag":"0","end":"20","last_frame":"199/10","bit_rate":7346,"copyable":{"profile":"baseline","level":"1","reference_frames":1,"longest_gop":25}},"audio":[{"index":1,"codec":"aac","sample_rate":22050,"channels":1,"start":"0","end":"20","bit_rate":67027,"copyable":true}]}],"video":{"video0":{"codec":"H.264","size":{"width":128,"height":96},"rate":"10","frames":200,"bit_rate":64000,"source_bit_rate":7346,"source_bits_per_pixel":0.05978190104166667,"layouts":[{"orientation":{"rotation":0,"mirrored":false},"scaled":{"width":128,"height":96},"crop":{"x":0,"y":0,"width":128,"height":96},"content":{"x":0,"y":0,"width":128,"height":96},"frame":{"width":128,"height":96},"marks":[]}],"pixel_aspect":"1","pixel_format":"yuv420p","colour":{"matrix":6,"primaries":1,"transfer":1,"full_range":false},"untagged_matrix":null,"field_order":"progressive","profile":"main","level":"3","reference_frames":2,"max_bit_rate":null,"buffer_size":null,"quality":null,"gop":20,"fixed_gop":true,"segment_duration":null,"effort":"balanced","loops":null,"copy":false}},"audio":{"audio0":{"codec":"AAC","sample_rate":22050,"samples":441000,"mix":1,"pick":"all","bit_rate":64000,"profile":"AAC-LC","bit_depth":16,"signed":true,"copy":false}},"stills":{},"tasks":[{"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":[],"stills":[],"audio":["audio0"],"weight":0.9421162828190615},{"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":[{"encode":"video0","first":0,"stop":40}],"stills":[],"audio":[],"weight":0.011576748146768994},{"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":[{"encode":"video0","first":40,"stop":100}],"stills":[],"audio":[],"weight":0.01736511044370025},{"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":[{"encode":"video0","first":100,"stop":140}],"stills":[],"audio":[],"weight":0.011576748146768994},{"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":[{"encode":"video0","first":140,"stop":200}],"stills":[],"audio":[],"weight":0.01736511044370025}],"outputs":[{"index":0,"key":"encoding/a.mp4","container":"mp4","delivery":"file","segment_duration":null,"cuts":[{"input":0,"start":"0","duration":"20","position":"0"}],"video":"video0","audio":["audio0"],"stills":[],"colour_conversion":null,"warnings":[]}],"failures":{}},"versions":{"long.mp4":"192721-1799067329159695850"}}');
INSERT INTO public.presets VALUES ('1799067329252-7qwziy', '{"Id":"1799067329252-7qwziy","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329252-7qwziy","Name":"tiny","Description":null,"Container":"mp4","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}');
INSERT INTO public.presets VALUES ('1799067329258-gwnk16', '{"Id":"1799067329258-gwnk16","Arn":"arn:aws:elastictranscoder:us-east-1:000000000000:preset/1799067329258-gwnk16","Name":"tiny","Description":null,"Container":"ts","Audio":{"Codec":"AAC","SampleRate":"22050","BitRate":"64","Channels":"1","AudioPackingMode":null,"CodecOptions":{"Profile":"AAC-LC","BitDepth":null,"BitOrder":null,"Signed":null}},"Video":{"Codec":"H.264","CodecOptions":{"InterlacedMode":"Progressive","ColorSpaceConversionMode":"None","Profile":"main","Level":"3","MaxReferenceFrames":"2"},"KeyframesMaxDist":"20","FixedGOP":"true","BitRate":"64","FrameRate":"10","MaxFrameRate":null,"Resolution":null,"AspectRatio":null,"MaxWidth":"auto","MaxHeight":"auto","DisplayAspectRatio":"auto","SizingPolicy":"Keep","PaddingPolicy":"NoPad","Watermarks":[]},"Thumbnails":{"Format":"png","Interval":"5","Resolution":null,"AspectRatio":null,"MaxWidth":"64","MaxHeight":"48","SizingPolicy":"Fit","PaddingPolicy":"NoPad"},"Type":"Custom"}');
INSERT INTO public.reservations VALUES ('\xf6a5043bfc5aef1790566dd715d71592a7c879db1aaaaf3bd07fbd6c078b05d3', '["out","publishing/a.mp4"]', '1799067329593-pgw5k0');
INSERT INTO public.reservations VALUES ('\xed5ee85efd70c304aa22d02c168494fe8f9a897ea6efb5049b1314f5fb4e87e1', '["out","publishing/all.m3u8"]', '1799067329593-pgw5k0');
INSERT INTO public.reservations VALUES ('\x73506ee27875d420602f8116feb5852a6b33215856fed02d1bb84fc84c956bfa', '["out","publishing/b.m3u8"]', '1799067329593-pgw5k0');
INSERT INTO public.reservations VALUES ('\xfd351197e79906df4003aad10c77beae750eb3d40efaab51ea13cc51eefab17c', '["out","publishing/b00000.ts"]', '1799067329593-pgw5k0');
INSERT INTO public.reservations VALUES ('\x33d2a1c8f8dfd35c4e8b6850d2345a0c458305e14461bc472fef03e5b0bf6862', '["out","publishing/t00001.png"]', '1799067329593-pgw5k0');
INSERT INTO public.workers VALUES ('2f1d839676b34f2da903994f1b756973', 'host', 4, 1799067328721, 1799067331732);
SELECT pg_catalog.setval('public.jobs_number_seq', 9, true);
SELECT pg_catalog.setval('public.outbox_number_seq', 4, true);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_pkey PRIMARY KEY (version_id);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_version_name_key UNIQUE (version_name);
ALTER TABLE ONLY dbos.dbos_migrations
    ADD CONSTRAINT dbos_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY dbos.durable_object_state
    ADD CONSTRAINT durable_object_state_pkey PRIMARY KEY (application_name, object_name, object_id, key);
ALTER TABLE ONLY dbos.event_dispatch_kv
    ADD CONSTRAINT event_dispatch_kv_pkey PRIMARY KEY (service_name, workflow_fn_name, key);
ALTER TABLE ONLY dbos.external_objects
    ADD CONSTRAINT external_objects_pkey PRIMARY KEY (store_id, object_key);
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_pkey PRIMARY KEY (message_uuid);
ALTER TABLE ONLY dbos.operation_outputs
    ADD CONSTRAINT operation_outputs_pkey PRIMARY KEY (workflow_uuid, function_id);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_name_key UNIQUE (name);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (queue_id);
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (workflow_uuid, key, "offset");
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_pkey PRIMARY KEY (workflow_uuid, function_id, key);
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_pkey PRIMARY KEY (workflow_uuid, key);
ALTER TABLE ONLY dbos.workflow_input
    ADD CONSTRAINT workflow_input_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_output
    ADD CONSTRAINT workflow_output_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_pkey PRIMARY KEY (schedule_id);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_schedule_name_key UNIQUE (schedule_name);
ALTER TABLE ONLY dbos.workflow_status
    ADD CONSTRAINT workflow_status_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY public.access_keys
    ADD CONSTRAINT access_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (job_id, task);
ALTER TABLE ONLY public.counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (name, labels);
ALTER TABLE ONLY public.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.pipelines
    ADD CONSTRAINT pipelines_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.presets
    ADD CONSTRAINT presets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.reservations
    ADD CONSTRAINT reservations_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
CREATE INDEX idx_application_versions_owner_timestamp ON dbos.application_versions USING btree (application_name, version_timestamp DESC);
CREATE INDEX idx_application_versions_timestamp ON dbos.application_versions USING btree (version_timestamp DESC);
CREATE INDEX idx_external_objects_store_created_at ON dbos.external_objects USING btree (store_id, created_at);
CREATE INDEX idx_operation_outputs_completed_at_function_name_v2 ON dbos.operation_outputs USING btree (completed_at_epoch_ms, function_name) INCLUDE (application_name);
CREATE INDEX idx_operation_outputs_retention ON dbos.operation_outputs USING btree (retention_timestamp);
CREATE INDEX idx_workflow_input_retention ON dbos.workflow_input USING btree (retention_timestamp);
CREATE INDEX idx_workflow_output_retention ON dbos.workflow_output USING btree (retention_timestamp);
CREATE INDEX idx_workflow_status_archive_pending ON dbos.workflow_status USING btree (application_name, completed_at, workflow_uuid) WHERE (archive_pending IS TRUE);
CREATE INDEX idx_workflow_status_attributes ON dbos.workflow_status USING gin (attributes) WHERE (attributes IS NOT NULL);
CREATE INDEX idx_workflow_status_completed_at ON dbos.workflow_status USING btree (completed_at) WHERE (completed_at IS NOT NULL);
CREATE INDEX idx_workflow_status_deadline_v2 ON dbos.workflow_status USING btree (workflow_deadline_epoch_ms) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text, 'DELAYED'::text, 'SUSPENDED'::text])) AND (workflow_deadline_epoch_ms IS NOT NULL));
CREATE INDEX idx_workflow_status_delayed ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'DELAYED'::text);
CREATE INDEX idx_workflow_status_failed ON dbos.workflow_status USING btree (status, created_at) WHERE (status = ANY (ARRAY['ERROR'::text, 'CANCELLED'::text, 'MAX_RECOVERY_ATTEMPTS_EXCEEDED'::text]));
CREATE INDEX idx_workflow_status_forked_from ON dbos.workflow_status USING btree (forked_from) WHERE (forked_from IS NOT NULL);
CREATE INDEX idx_workflow_status_in_flight_v2 ON dbos.workflow_status USING btree (queue_name, status, priority, created_at) INCLUDE (application_name) WHERE (status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text]));
CREATE INDEX idx_workflow_status_object ON dbos.workflow_status USING btree (object_name, created_at) INCLUDE (application_name) WHERE (object_name IS NOT NULL);
CREATE INDEX idx_workflow_status_object_id ON dbos.workflow_status USING btree (object_id, created_at) INCLUDE (application_name) WHERE (object_id IS NOT NULL);
CREATE INDEX idx_workflow_status_parent_workflow_id ON dbos.workflow_status USING btree (parent_workflow_id) WHERE (parent_workflow_id IS NOT NULL);
CREATE INDEX idx_workflow_status_partition_dequeue_v3 ON dbos.workflow_status USING btree (queue_name, status, queue_partition_key, priority, created_at, workflow_uuid) INCLUDE (application_name) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text])) AND (queue_partition_key IS NOT NULL));
CREATE INDEX idx_workflow_status_pending ON dbos.workflow_status USING btree (created_at) WHERE (status = 'PENDING'::text);
CREATE INDEX idx_workflow_status_rate_limited ON dbos.workflow_status USING btree (queue_name, started_at_epoch_ms) WHERE (rate_limited = true);
CREATE INDEX idx_workflow_status_schedule_name ON dbos.workflow_status USING btree (schedule_name) WHERE (schedule_name IS NOT NULL);
CREATE INDEX idx_workflow_status_started_at ON dbos.workflow_status USING btree (started_at_epoch_ms) WHERE (started_at_epoch_ms IS NOT NULL);
CREATE INDEX idx_workflow_status_suspended ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'SUSPENDED'::text);
CREATE INDEX idx_workflow_topic ON dbos.notifications USING btree (destination_uuid, topic);
CREATE UNIQUE INDEX uq_application_versions_owner_version ON dbos.application_versions USING btree (application_name, version_name) WHERE (application_name IS NOT NULL);
CREATE UNIQUE INDEX uq_application_versions_unclaimed_version ON dbos.application_versions USING btree (version_name) WHERE (application_name IS NULL);
CREATE UNIQUE INDEX uq_workflow_status_dedup_id ON dbos.workflow_status USING btree (queue_name, deduplication_id) WHERE (deduplication_id IS NOT NULL);
CREATE INDEX workflow_status_created_at_index ON dbos.workflow_status USING btree (created_at);
CREATE INDEX chunks_by_worker ON public.chunks USING btree (worker_id, job_id);
CREATE UNIQUE INDEX jobs_by_id ON public.jobs USING btree (id);
CREATE UNIQUE INDEX jobs_by_idempotency ON public.jobs USING btree (idempotency_digest);
CREATE INDEX jobs_by_status ON public.jobs USING btree (status, id);
CREATE INDEX jobs_by_status_and_pipeline ON public.jobs USING btree (status, pipeline_id, id);
CREATE INDEX jobs_in_turn ON public.jobs USING btree (pipeline_id, status, priority DESC, number);
CREATE INDEX outbox_by_due ON public.outbox USING btree (due_at);
CREATE INDEX outbox_by_job ON public.outbox USING btree (job_id, number);
CREATE INDEX outbox_by_worker ON public.outbox USING btree (worker_id);
CREATE INDEX reservations_by_job ON public.reservations USING btree (job_id);
CREATE TRIGGER dbos_notifications_trigger AFTER INSERT ON dbos.notifications FOR EACH ROW EXECUTE FUNCTION dbos.notifications_function();
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_destination_uuid_fkey FOREIGN KEY (destination_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
