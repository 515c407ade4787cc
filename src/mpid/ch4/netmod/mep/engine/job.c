#include "engine/job.h"

#include "engine/background.h"

void mep_job_start(struct mep_job *job)
{
    if (!job->doorbell)
        job->doorbell = &job->own_doorbell;
    for (unsigned i = 0; i < job->endpoint_count; i++)
        job->endpoints[i] = mep_endpoint_create(job, i);
}

void mep_job_add_transport(struct mep_job *job, const struct mep_transport *transport)
{
    job->transports[job->transport_count++] = transport;
    mep_endpoint_attach(job->endpoints[0], transport);
}

void mep_job_stop(struct mep_job *job)
{
    mep_background_stop(job);
    mep_relay_stop(job);
    for (unsigned i = 0; i < job->endpoint_count; i++)
        mep_endpoint_destroy(job->endpoints[i]);
    for (unsigned t = 0; t < job->transport_count; t++) {
        if (job->transports[t]->stop)
            job->transports[t]->stop(job);
    }
    *job = (struct mep_job){0};
}
