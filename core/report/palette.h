#pragma once

// The colours that the studio and reports share.

namespace weft::palette {

using Rgb = int; ///< 0xRRGGBB.

struct Scheme {
    Rgb window;
    Rgb surface;
    Rgb inset;
    Rgb border;
    Rgb ink;
    Rgb mutedInk;
    Rgb faintInk;
    Rgb accent;
    Rgb onAccent;
    Rgb measured;
    Rgb error;
    Rgb warning;
};

inline constexpr Scheme kLight{
    .window = 0xf1f3f6,
    .surface = 0xffffff,
    .inset = 0xf4f6f9,
    .border = 0xdadfe7,
    .ink = 0x182030,
    .mutedInk = 0x4b5567,
    .faintInk = 0x636e80,
    .accent = 0x1f5bc8,
    .onAccent = 0xffffff,
    .measured = 0x0b7a62,
    .error = 0xbb2f24,
    .warning = 0x925800,
};

inline constexpr Scheme kDark{
    .window = 0x111419,
    .surface = 0x1a1e26,
    .inset = 0x222731,
    .border = 0x303745,
    .ink = 0xe6eaf1,
    .mutedInk = 0xa9b3c4,
    .faintInk = 0x8792a5,
    .accent = 0x6ba3ff,
    .onAccent = 0x0c1424,
    .measured = 0x45cba8,
    .error = 0xff8072,
    .warning = 0xf0b24a,
};

// For data, after Okabe and Ito.
inline constexpr Rgb kBlue = 0x5a9df2;
inline constexpr Rgb kSky = 0x7bbffd;
inline constexpr Rgb kAmber = 0xf0ae43;
inline constexpr Rgb kStraw = 0xf2dd87;
inline constexpr Rgb kVermilion = 0xe4712e;
inline constexpr Rgb kTeal = 0x059777;
inline constexpr Rgb kViolet = 0xa38bea;
inline constexpr Rgb kRose = 0xc47cac;
inline constexpr Rgb kSlate = 0xabb4c0;

} // namespace weft::palette
