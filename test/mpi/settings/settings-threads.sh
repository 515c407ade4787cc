#!/usr/bin/env bash
# Thread split, the OpenMP hooks and the hint's key follow their settings, under either name.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build describe support/programs/describe.c

job ./describe
expect_lines thread=absent placed=0 thread_id=5 my_key=1
job I_MPI_THREAD_ID_KEY=my_key ./describe
expect_lines my_key=5

job MEP_THREAD_SPLIT=1 ./describe
expect_lines thread=absent placed=1
job MEP_THREAD_SPLIT=1 MEP_THREAD_RUNTIME=openmp ./describe
expect_lines thread=1 placed=1

intel=(I_MPI_THREAD_SPLIT=1 I_MPI_THREAD_RUNTIME=openmp)
job "${intel[@]}" ./describe
expect_lines thread=1 placed=1
job "${intel[@]}" MEP_THREAD_SPLIT=0 ./describe
expect_lines thread=absent placed=0
job "${intel[@]}" MEP_THREAD_RUNTIME=generic ./describe
expect_lines thread=absent placed=1
