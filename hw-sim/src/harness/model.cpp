// The C interface to the Verilated model, loaded by verilator/mod.rs.

#include <cstdint>
#include <cstring>

#include "Vmodel.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

namespace {

struct Context : VerilatedContext {
    Context() {
        threads(1);
        // Randomize registers without an initial value, to expose a missing reset.
        randReset(2);
        randSeed(1);
        traceEverOn(VM_TRACE);
    }
};

struct Model {
    Context context;
    Vmodel top{&context};
#if VM_TRACE
    VerilatedVcdC waveform;
#endif

    void evaluate_half_cycle(bool clk) {
        top.clk = clk;
        top.eval();
#if VM_TRACE
        waveform.dump(context.time());
#endif
        context.timeInc(2000);
    }
};

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT Model* model_open([[maybe_unused]] const char* waveform) {
    auto* model = new Model;
#if VM_TRACE
    model->top.trace(&model->waveform, 99);
    model->waveform.open(waveform);
#endif
    return model;
}

EXPORT void model_cycle(Model* model, const uint32_t* inputs, uint32_t* outputs) {
    std::memcpy(&model->top.inputs, inputs, sizeof model->top.inputs);
    model->evaluate_half_cycle(false);
    std::memcpy(outputs, &model->top.outputs, sizeof model->top.outputs);
    model->evaluate_half_cycle(true);
}

EXPORT void model_close(Model* model) {
    Verilated::threadContextp(&model->context);
    model->top.final();
    delete model;
}
