/* What a target checks before MPICH serves an active message for a window. MPICH's handlers trust
 * every field. */
#include "adapter/rma/window.h"

#include "p2p/damage.h"
#include <inttypes.h>

/* The target's side of an operation. */
struct access {
    struct mep_conn *conn;
    MPIR_Win *window;
    MPI_Aint displacement, lower_bound, count;
    MPI_Datatype type;
    MPIR_Datatype *derived; /* NULL if the type is predefined */
};

static MPIR_Win *window_named(struct mep_conn *conn, uint64_t id, int64_t origin)
{
    MPIR_Win *window = mep_hook_window(id);
    mep_require(
        conn, window && mep_window_of(window) && mep_window_of(window)->endpoint == conn->endpoint,
        "its window does not exist, or has been freed");
    mep_require(conn,
                origin >= 0 && origin < window->comm_ptr->local_size &&
                    mep_comm_peer(window->comm_ptr, (int)origin) == conn->peer,
                "its sender is not that rank of the window");
    return window;
}

/* Returns the length of `count` elements. */
static uint64_t check_count(struct mep_conn *conn, MPI_Aint count, MPI_Datatype type)
{
    uint64_t bytes;
    mep_require(conn,
                count >= 0 && !__builtin_mul_overflow(count, mep_type_bytes(1, type), &bytes) &&
                    bytes <= MEP_MAX_MESSAGE_BYTES,
                "its count is wrong");
    return bytes;
}

static void check_predefined(struct mep_conn *conn, MPI_Datatype type)
{
    mep_require(conn, mep_type_is_known(type), "its datatype is unknown");
}

/* Settles the datatype, which is flattened in `bytes` of `room` unless that is 0. */
static void find_type(struct access *access, void *start, int bytes, uint64_t room)
{
    if (!bytes) {
        check_predefined(access->conn, access->type);
        return;
    }
    access->derived = mep_flattened_open(access->conn, start, bytes, room);
    access->type = access->derived->handle;
    access->lower_bound = 0;
}

/* Returns the length of the target's data, and lets go of its datatype. */
static uint64_t check_range(const struct access *access)
{
    const MPIR_Win *window = access->window;
    uint64_t bytes = check_count(access->conn, access->count, access->type);
    int64_t place;
    bool dynamic = window->create_flavor == MPI_WIN_FLAVOR_DYNAMIC;
    if (__builtin_mul_overflow(access->displacement, window->disp_unit, &place) ||
        __builtin_add_overflow(place, access->lower_bound, &place) ||
        !(dynamic ? mep_bounds_covered(access->count, access->type, place,
                                       &mep_window_of(window)->attached.ranges)
                  : mep_bounds_fit(access->count, access->type, place, window->size))) {
        char origin[32] = "another job";
        if (!mep_conn_is_dynamic(access->conn))
            snprintf(origin, sizeof origin, "rank %u", access->conn->peer);
        mep_die("MPI_ERR_RMA_RANGE: %s asked for %" PRIu64
                " bytes at displacement %#lx, which %s the window",
                origin, bytes, (long)access->displacement,
                dynamic ? "are not attached to" : "lie outside");
    }
    if (access->derived)
        MPIR_Datatype_ptr_release(access->derived);
    return bytes;
}

static void check_length(struct mep_conn *conn, bool right)
{
    mep_require(conn, right, "the length of its message is wrong");
}

/* For a put or an accumulate, whose datatype follows its header or is all of its data. */
static void find_type_of_write(struct access *access, struct mep_opening *opening,
                               size_t header_bytes, int type_bytes, uint64_t data_bytes)
{
    char *header = (char *)(opening + 1);
    if (mep_target_awaits_type(opening->handler)) {
        check_length(access->conn, type_bytes && opening->total == (uint64_t)type_bytes);
        find_type(access, header + opening->handler_bytes, type_bytes, opening->total);
    } else {
        check_length(access->conn, opening->total == data_bytes);
        find_type(access, header + header_bytes, type_bytes, opening->handler_bytes - header_bytes);
    }
}

static void check_put(struct mep_conn *conn, struct mep_opening *opening)
{
    const MPIDIG_put_msg_t *put = (const void *)(opening + 1);
    struct access access = {conn,
                            window_named(conn, put->win_id, put->src_rank),
                            put->target_disp,
                            put->target_true_lb,
                            put->target_count,
                            (MPI_Datatype)put->target_datatype,
                            NULL};
    find_type_of_write(&access, opening, sizeof *put, put->flattened_sz, put->origin_data_sz);
    check_length(conn, (uint64_t)put->origin_data_sz <= check_range(&access));
}

static void check_get(struct mep_conn *conn, struct mep_opening *opening)
{
    const MPIDIG_get_msg_t *get = (const void *)(opening + 1);
    struct access access = {conn,
                            window_named(conn, get->win_id, get->src_rank),
                            get->target_disp,
                            get->target_true_lb,
                            get->target_count,
                            (MPI_Datatype)get->target_datatype,
                            NULL};
    check_length(conn, opening->total == (uint64_t)get->flattened_sz);
    find_type(&access, (char *)(opening + 1) + opening->handler_bytes, get->flattened_sz,
              opening->total);
    /* With such a datatype, the count is of bytes. */
    if (access.derived)
        access.count /= access.derived->size;
    check_range(&access);
}

static void check_accumulate(struct mep_conn *conn, struct mep_opening *opening, bool fetching)
{
    const MPIDIG_acc_req_msg_t *change = (const void *)(opening + 1);
    struct access access = {conn,
                            window_named(conn, change->win_id, change->src_rank),
                            change->target_disp,
                            0,
                            change->target_count,
                            change->target_datatype,
                            NULL};
    uint64_t bytes = 0;
    if (change->origin_count) {
        check_predefined(conn, change->origin_datatype);
        bytes = check_count(conn, change->origin_count, change->origin_datatype);
    }
    find_type_of_write(&access, opening, sizeof *change, change->flattened_sz, bytes);
    MPI_Datatype element = access.derived ? access.derived->basic_type : access.type;
    mep_require(conn,
                change->op >= MPI_MAX && change->op <= MPI_NO_OP &&
                    (!bytes || element == change->origin_datatype),
                "its operation does not fit its data");
    uint64_t room = check_range(&access);
    check_length(conn, bytes <= room && (!fetching || (uint64_t)change->result_data_sz == room));
}

static void check_swap(struct mep_conn *conn, const struct mep_opening *opening)
{
    const MPIDIG_cswap_req_msg_t *swap = (const void *)(opening + 1);
    struct access access = {conn,
                            window_named(conn, swap->win_id, swap->src_rank),
                            swap->target_disp,
                            0,
                            1,
                            swap->datatype,
                            NULL};
    check_predefined(conn, swap->datatype);
    check_length(conn, opening->total == 2 * check_range(&access));
}

/* MPICH's assertions report one that comes out of turn. */
static void check_epoch(struct mep_conn *conn, const struct mep_opening *opening)
{
    const MPIDIG_win_cntrl_msg_t *control = (const void *)(opening + 1);
    window_named(conn, control->win_id, control->origin_rank);
    check_length(conn, !opening->total);
}

bool mep_target_awaits_type(unsigned handler)
{
    return handler == MPIDIG_GET_REQ || handler == MPIDIG_PUT_DT_REQ ||
           handler == MPIDIG_ACC_DT_REQ || handler == MPIDIG_GET_ACC_DT_REQ;
}

void mep_target_check(struct mep_conn *conn, struct mep_opening *opening)
{
    switch (opening->handler) {
    case MPIDIG_PUT_REQ:
    case MPIDIG_PUT_DT_REQ:
        check_put(conn, opening);
        break;
    case MPIDIG_GET_REQ:
        check_get(conn, opening);
        break;
    case MPIDIG_ACC_REQ:
    case MPIDIG_ACC_DT_REQ:
        check_accumulate(conn, opening, false);
        break;
    case MPIDIG_GET_ACC_REQ:
    case MPIDIG_GET_ACC_DT_REQ:
        check_accumulate(conn, opening, true);
        break;
    case MPIDIG_CSWAP_REQ:
        check_swap(conn, opening);
        break;
    default:
        check_epoch(conn, opening);
    }
}
