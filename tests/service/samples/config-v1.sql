CREATE TABLE public.tokenweir_config (
    version bigint NOT NULL,
    created_ms bigint NOT NULL,
    summary text NOT NULL,
    config text NOT NULL
);
CREATE TABLE public.tokenweir_migrations (
    number bigint NOT NULL
);
INSERT INTO public.tokenweir_config VALUES (1, 1798564758405, 'put the whole config', 'plan=p capacity=10 refill=1
client=a plan=p
');
INSERT INTO public.tokenweir_config VALUES (2, 1798564758413, 'put the whole config', 'plan=p capacity=20 refill=1
client=a plan=p
');
INSERT INTO public.tokenweir_migrations VALUES (1);
ALTER TABLE ONLY public.tokenweir_config
    ADD CONSTRAINT tokenweir_config_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.tokenweir_migrations
    ADD CONSTRAINT tokenweir_migrations_pkey PRIMARY KEY (number);
