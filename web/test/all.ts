import "./inference";
import "./answers";
import "./evaluation";
import "./runs";
