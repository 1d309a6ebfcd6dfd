// Makes each kind of call. Results go to files, which judge.py compares with NumPy's.
#include <stencl.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#define CHECK(condition)                                                                 \
    if (!(condition)) {                                                                  \
        std::fprintf(stderr, "line %d: %s; %s\n", __LINE__, #condition, stencl_error()); \
        std::exit(1);                                                                    \
    }
#define OK(call) CHECK((call) == STENCL_OK)
#define FAILS(call, status, words) CHECK((call) == status && std::strstr(stencl_error(), words))
#define REFUSED(call, words) FAILS(call, STENCL_MISMATCH, words)

template <class T> std::vector<T> noise(size_t count) {
    std::vector<T> all(count);
    for (T &element : all) element = T(std::rand() % 256);
    return all;
}

template <class T> void save(const char *name, const std::vector<T> &all) {
    std::ofstream file(name, std::ios::binary);
    file.write(reinterpret_cast<const char *>(all.data()), all.size() * sizeof(T));
}

StenclDesign *load(const std::string &name) {
    StenclDesign *design;
    OK(stencl_load(("kernels/" + name + ".json").c_str(), "cpu", &design));
    return design;
}

StenclStatus run(StenclDesign *design, StenclInput src, StenclOutput dst) {
    return stencl_run(design, &src, 1, nullptr, 0, &dst, 1);
}

const StenclLayout GREY = {STENCL_F32, 20, 9, 1, 1, 0};

void memory_may_have_gaps_overlap_or_be_misaligned(StenclDesign *blur) {
    // One part of a picture is blurred into another, and then a third into itself.
    auto picture = noise<float>(70 * 9);
    save("picture.before", picture);
    StenclLayout part = GREY;
    part.pitch = 70 * sizeof(float);
    OK(run(blur, {"src", &picture[1], part}, {"dst", &picture[23], part, 0}));
    OK(run(blur, {"src", &picture[45], part}, {"dst", &picture[45], part, 0}));
    save("picture.after", picture);

    auto src = noise<float>(20 * 9), dst = src;
    std::vector<char> odd(2 + 2 * 720);
    std::memcpy(&odd[1], src.data(), 720);
    OK(run(blur, {"src", &odd[1], GREY}, {"dst", &odd[722], GREY, 0}));
    std::memcpy(dst.data(), &odd[722], 720);
    save("misaligned.src", src), save("misaligned.dst", dst);
}

void threads_share_a_design_and_have_their_own_errors(StenclDesign *blur) {
    auto src = noise<float>(4 * 180), dst = src;
    std::vector<std::thread> threads;
    REFUSED(stencl_fresh(blur, nullptr), "`fresh` is a null pointer");
    for (int at = 0; at < 4 * 180; at += 180) {
        threads.emplace_back([&, at] {
            CHECK(!*stencl_error());
            for (int turn = 0; turn < 10; turn++)
                OK(run(blur, {"src", &src[at], GREY}, {"dst", &dst[at], GREY, 0}));
        });
    }
    for (auto &thread : threads) thread.join();
    save("threads.src", src), save("threads.dst", dst);
}

void mistakes_are_refused(StenclDesign *blur) {
    auto pixels = noise<float>(180), results = pixels;
    StenclInput src = {"src", pixels.data(), GREY};
    StenclOutput dst = {"dst", results.data(), GREY, 0};
    auto input = [&](StenclLayout layout) { return run(blur, {"src", src.data, layout}, dst); };
    auto output = [&](StenclLayout layout) { return run(blur, src, {"dst", dst.data, layout, 0}); };

    REFUSED(run(nullptr, src, dst), "`design` is a null pointer");
    REFUSED(run(blur, {nullptr, src.data, GREY}, dst), "name of a port is a null pointer");
    REFUSED(run(blur, {"\xff", src.data, GREY}, dst), "not UTF-8");
    REFUSED(run(blur, {"scr", src.data, GREY}, dst), "no input \"scr\"; the design has `src`");
    REFUSED(run(blur, {"src", nullptr, GREY}, dst), "input `src` is a null pointer");
    REFUSED(run(blur, src, {"dst", nullptr, GREY, 0}), "output `dst` is a null pointer");
    REFUSED(run(blur, src, {"src", dst.data, GREY, 0}), "no output \"src\"");
    REFUSED(input({0, 20, 9, 1, 1, 0}), "is 0, which is no StenclType");
    REFUSED(input({STENCL_F64, 20, 9, 1, 1, 0}), "takes f32, but was given f64");
    REFUSED(input({STENCL_F32, 20, 9, 1, 3, 0}), "but was given 3");
    REFUSED(input({STENCL_F32, 20, 9, 0, 1, 0}), "is empty");
    REFUSED(input({STENCL_F32, ~0u, ~0u, ~0u, 1, 0}), "is not supported");
    REFUSED(input({STENCL_F32, 20, 9, 1, 1, 20}), "has 80 bytes, but its pitch is 20");
    REFUSED(input({STENCL_F32, 20, 9, 1, 1, size_t(-80)}), "negative or too large");
    REFUSED(output({STENCL_F32, 9, 20, 1, 1, 0}), "is 20x9, but was given 9x20");
    REFUSED(output({STENCL_U8, 20, 9, 1, 1, 0}), "takes f32, but was given u8");

    StenclInput twice[] = {src, src};
    REFUSED(stencl_run(blur, twice, 2, nullptr, 0, &dst, 1), "`src` was given twice");
    REFUSED(stencl_run(blur, nullptr, 0, nullptr, 0, &dst, 1), "`src` (f32) was not given");
    REFUSED(stencl_run(blur, nullptr, 1, nullptr, 0, &dst, 1), "`inputs` is a null pointer");
    REFUSED(stencl_run(blur, &src, 1, nullptr, 1, &dst, 1), "`arguments` is a null pointer");
    REFUSED(stencl_run(blur, &src, 1, nullptr, 0, nullptr, 1), "`outputs` is a null pointer");
    REFUSED(stencl_run(blur, &src, -1, nullptr, 0, &dst, 1), "negative or too large");
    REFUSED(stencl_output_layout(blur, &src, 1, nullptr, 0, "dst", nullptr), "`layout` is a null");
    CHECK(results == pixels);

    StenclDesign *other = blur;
    REFUSED(stencl_load(nullptr, nullptr, &other), "`path` is a null pointer");
    CHECK(!other);
    REFUSED(stencl_load("kernels/slope.json", nullptr, nullptr), "`design` is a null pointer");
    FAILS(stencl_load("absent.json", nullptr, &other), STENCL_BAD_FILE, "cannot read absent.json");
    FAILS(stencl_load("kernels/slope.json", "abacus", &other), STENCL_NO_DEVICE, "abacus");
    std::ofstream("kernels/slope.cl") << "#error first\n#error second\n";
    FAILS(stencl_load("kernels/slope.json", "cpu", &other), STENCL_BAD_FILE, "second");
    stencl_free(nullptr);
}

void channels_tables_bools_and_arguments() {
    StenclDesign *grade = load("grade");
    auto src = noise<uint8_t>(5 * 4 * 3), keep = noise<uint8_t>(5 * 4), odd = keep;
    for (uint8_t &flag : keep) flag &= 0x82;
    auto curve = noise<uint16_t>(256);
    std::vector<int32_t> out(5 * 4 * 3);
    StenclLayout mask = {STENCL_BOOL, 5, 4, 1, 1, 0};
    StenclInput inputs[] = {{"keep", keep.data(), mask},
                            {"src", src.data(), {STENCL_U8, 5, 4, 1, 3, 0}},
                            {"curve", curve.data(), {STENCL_U16, 256, 1, 1, 1, 0}}};
    StenclOutput outputs[] = {{"odd", odd.data(), mask, 0},
                              {"out", out.data(), {STENCL_I32, 5, 4, 1, 3, 0}, 0}};
    int16_t offset = -300;
    bool negate = true;
    StenclArgument arguments[] = {{"offset", &offset, STENCL_I16}, {"negate", &negate, STENCL_BOOL}};
    auto call = [&] { return stencl_run(grade, inputs, 3, arguments, 2, outputs, 2); };
    OK(call());
    save("grade.src", src), save("grade.keep", keep), save("grade.curve", curve);
    save("grade.out", out), save("grade.odd", odd);

    outputs[0].data = &out[55];
    REFUSED(call(), "`out` and `odd` share memory");
    arguments[1] = arguments[0];
    REFUSED(call(), "`offset` was given twice");
    arguments[1] = {"negate", &offset, STENCL_I16};
    REFUSED(call(), "takes bool, but was given i16");
    arguments[1].value = nullptr;
    REFUSED(call(), "the value of `negate` is a null pointer");
    stencl_free(grade);
}

void lists_and_reductions() {
    StenclDesign *survey = load("survey");
    auto pixels = noise<uint8_t>(30 * 20);
    uint8_t level = 250;
    StenclInput src = {"src", nullptr, {STENCL_U8, 30, 20, 1, 1, 0}};
    StenclArgument argument = {"level", &level, STENCL_U8};
    StenclLayout list;
    OK(stencl_output_layout(survey, &src, 1, &argument, 1, "spots", &list));
    CHECK(list.element == STENCL_I32 && list.width == 32 && list.channels == 2);

    std::vector<int32_t> spots(list.width * list.channels);
    std::vector<uint64_t> total(1);
    StenclOutput outputs[] = {{"spots", spots.data(), list, 0},
                              {"total", total.data(), {STENCL_U64, 1, 1, 1, 1, 0}, 0}};
    src.data = pixels.data();
    OK(stencl_run(survey, &src, 1, &argument, 1, outputs, 2));
    save("survey.src", pixels), save("survey.total", total);
    save("survey.spots", std::vector<int32_t>(&spots[0], &spots[2 * outputs[0].count]));
    level = 0;
    REFUSED(stencl_run(survey, &src, 1, &argument, 1, outputs, 2), "room for 32");
    stencl_free(survey);
}

void a_volume_may_have_gaps() {
    StenclDesign *slope = load("slope");
    auto src = noise<float>(8 * 4 * 3), dst = noise<float>(5 * 4 * 3);
    OK(run(slope, {"src", src.data(), {STENCL_F32, 5, 4, 3, 1, 8 * sizeof(float)}},
           {"dst", dst.data(), {STENCL_F32, 5, 4, 3, 1, 0}, 0}));
    save("slope.src", src), save("slope.dst", dst);
    stencl_free(slope);
}

void a_fresh_design_starts_another_video() {
    StenclDesign *trail = load("trail"), *fresh;
    auto src = noise<int32_t>(4 * 6), dst = src;
    StenclLayout frame = {STENCL_I32, 3, 2, 1, 1, 0};
    for (int at = 0; at < 18; at += 6)
        OK(run(trail, {"src", &src[at], frame}, {"dst", &dst[at], frame, 0}));
    OK(stencl_fresh(trail, &fresh));
    stencl_free(trail);
    OK(run(fresh, {"src", &src[18], frame}, {"dst", &dst[18], frame, 0}));
    save("trail.src", src), save("trail.dst", dst);
    stencl_free(fresh);
}

int main() {
    channels_tables_bools_and_arguments();
    lists_and_reductions();
    a_volume_may_have_gaps();
    a_fresh_design_starts_another_video();
    StenclDesign *blur = load("gaussian5");
    mistakes_are_refused(blur);
    memory_may_have_gaps_overlap_or_be_misaligned(blur);
    threads_share_a_design_and_have_their_own_errors(blur);
    stencl_free(blur);
}
