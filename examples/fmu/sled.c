/* A sled on a circular track, as an FMU for co-simulation and model exchange. FMI is 2 or 3.
   It has a state event (a lap) and a time event (a tick). */

#include <stdlib.h>
#include <string.h>

enum { TIME, X, DX, V, DV, FORCE, BRAKE, MODE, MASS, THRUST, LAPS, TICKS, COUNT };
static const double TRACK = 10, TICK = 0.25;

#if FMI == 2
#include "fmi2Functions.h"
#define F(name) fmi2##name
typedef void *Instance;
typedef struct { double v[COUNT]; fmi2CallbackLogger log; void *host; } Sled;
#define LOG(s, text) s->log(s->host, "sled", fmi2Error, "logStatusError", text)
#define VALUES
#define STATE(verb) fmi2##verb##FMUstate
#else
#include "fmi3Functions.h"
#define F(name) fmi3##name
typedef void *Instance;
typedef struct { double v[COUNT]; fmi3LogMessageCallback log; void *host; } Sled;
#define LOG(s, text) s->log(s->host, fmi3Error, "logStatusError", text)
#define VALUES , size_t values
#define STATE(verb) fmi3##verb##FMUState
#endif

static double *current(Instance instance) {
    double *v = ((Sled *)instance)->v;
    v[THRUST] = v[FORCE] * (v[MODE] == 2 ? 1 : 0.5);
    v[DX] = v[V];
    v[DV] = v[THRUST] / v[MASS] - 2 * v[BRAKE] * v[V];
    return v;
}

/* Returns the time of the next tick. */
static double handle_events(double *v) {
    if (v[X] >= TRACK - 1e-9) v[X] -= TRACK, v[LAPS]++;
    if (v[TIME] >= (v[TICKS] + 1) * TICK - 1e-9) v[TICKS]++;
    return (v[TICKS] + 1) * TICK;
}

static F(Status) step(Instance instance, double time, double size) {
    for (int k = 1; k <= 20; k++) {
        double *v = current(instance), h = size / 20;
        v[X] += h * (v[V] + h * v[DV] / 2), v[V] += h * v[DV], v[TIME] = time + k * h;
        handle_events(v);
    }
    return F(OK);
}

static Sled *create(void) {
    Sled *sled = calloc(1, sizeof(Sled));
    sled->v[MASS] = 2, sled->v[MODE] = 1;
    return sled;
}

#define ACCESS(T) \
    F(Status) F(Get##T)(Instance s, const F(ValueReference) at[], size_t n, F(T) out[] VALUES) { \
        for (size_t i = 0; i < n; i++) out[i] = current(s)[at[i]]; \
        return F(OK); \
    } \
    F(Status) F(Set##T)(Instance s, const F(ValueReference) at[], size_t n, const F(T) in[] VALUES) { \
        for (size_t i = 0; i < n; i++) current(s)[at[i]] = in[i]; \
        return F(OK); \
    }
#define NOTHING(name) F(Status) F(name)(Instance s) { return F(OK); }
#define PAIR(name, first, second) \
    F(Status) F(name)(Instance s, double out[], size_t n) { \
        double *v = current(s); \
        out[0] = first; \
        if (n > 1) out[1] = second; \
        return F(OK); \
    }

ACCESS(Boolean)
NOTHING(EnterEventMode) NOTHING(EnterContinuousTimeMode) NOTHING(Terminate)
PAIR(GetContinuousStates, v[X], v[V]) PAIR(GetNominalsOfContinuousStates, 1, 1)
PAIR(GetEventIndicators, v[X] - TRACK, 0)

void F(FreeInstance)(Instance s) { free(s); }
F(Status) F(SetTime)(Instance s, double time) { return current(s)[TIME] = time, F(OK); }
F(Status) F(SetContinuousStates)(Instance s, const double x[], size_t n) {
    return current(s)[X] = x[0], current(s)[V] = x[1], F(OK);
}
F(Status) STATE(Get)(Instance s, void **state) {
    return *state = memcpy(malloc(sizeof(double[COUNT])), current(s), sizeof(double[COUNT])), F(OK);
}
F(Status) STATE(Set)(Instance s, void *state) { return memcpy(current(s), state, sizeof(double[COUNT])), F(OK); }
F(Status) STATE(Free)(Instance s, void **state) { return free(*state), *state = NULL, F(OK); }
F(Status) F(ExitInitializationMode)(Instance s) {
    if (current(s)[MASS] > 0) return F(OK);
    LOG(((Sled *)s), "The mass must be positive.");
    return F(Error);
}

#if FMI == 2

ACCESS(Real) ACCESS(Integer) NOTHING(EnterInitializationMode) PAIR(GetDerivatives, v[DX], v[DV])

Instance fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String resources,
                         const fmi2CallbackFunctions *host, int visible, int logging) {
    Sled *sled = create();
    sled->log = host->logger, sled->host = host->componentEnvironment;
    return sled;
}
fmi2Status fmi2SetupExperiment(Instance s, int a, double tolerance, double start, int b, double stop) {
    return fmi2OK;
}
fmi2Status fmi2DoStep(Instance s, double time, double size, int final) { return step(s, time, size); }
fmi2Status fmi2CompletedIntegratorStep(Instance s, int final, int *event, int *end) {
    return *event = *end = 0, fmi2OK;
}
fmi2Status fmi2NewDiscreteStates(Instance s, fmi2EventInfo *info) {
    *info = (fmi2EventInfo){0, 0, 0, 1, 1, handle_events(current(s))};
    return fmi2OK;
}

#else

ACCESS(Float64) ACCESS(Int32) ACCESS(Int64) PAIR(GetContinuousStateDerivatives, v[DX], v[DV])

Instance fmi3InstantiateModelExchange(fmi3String name, fmi3String token, fmi3String resources, bool visible,
                                      bool logging, void *host, fmi3LogMessageCallback log) {
    Sled *sled = create();
    sled->log = log, sled->host = host;
    return sled;
}
Instance fmi3InstantiateCoSimulation(fmi3String name, fmi3String token, fmi3String resources, bool visible,
                                     bool logging, bool events, bool early, const fmi3ValueReference wanted[],
                                     size_t n, void *host, fmi3LogMessageCallback log,
                                     fmi3IntermediateUpdateCallback update) {
    return fmi3InstantiateModelExchange(name, token, resources, visible, logging, host, log);
}
fmi3Status fmi3EnterInitializationMode(Instance s, bool a, double tolerance, double start, bool b, double stop) {
    return fmi3OK;
}
fmi3Status fmi3GetNumberOfContinuousStates(Instance s, size_t *n) { return *n = 2, fmi3OK; }
fmi3Status fmi3GetNumberOfEventIndicators(Instance s, size_t *n) { return *n = 1, fmi3OK; }
fmi3Status fmi3DoStep(Instance s, double time, double size, bool final, bool *event, bool *end, bool *early,
                      double *reached) {
    return *event = *end = *early = false, *reached = time + size, step(s, time, size);
}
fmi3Status fmi3UpdateDiscreteStates(Instance s, bool *again, bool *end, bool *nominals, bool *states,
                                    bool *scheduled, double *next) {
    *again = *end = *nominals = false, *states = *scheduled = true, *next = handle_events(current(s));
    return fmi3OK;
}

#endif
